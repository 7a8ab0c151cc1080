package event

import "slices"

// A Category is one of the CESP sound categories.
type Category string

// The nine CESP categories.
const (
	SessionStart    Category = "session.start"
	TaskAcknowledge Category = "task.acknowledge"
	TaskComplete    Category = "task.complete"
	TaskError       Category = "task.error"
	InputRequired   Category = "input.required"
	ResourceLimit   Category = "resource.limit"
	UserSpam        Category = "user.spam"
	SessionEnd      Category = "session.end"
	TaskProgress    Category = "task.progress"
)

// Categories lists every category in the order CESP gives them.
var Categories = []Category{
	SessionStart, TaskAcknowledge, TaskComplete, TaskError, InputRequired,
	ResourceLimit, UserSpam, SessionEnd, TaskProgress,
}

// Valid reports whether CESP defines c.
func (c Category) Valid() bool { return slices.Contains(Categories, c) }

// Urgency orders categories when not all can be played; higher goes first.
func (c Category) Urgency() int {
	switch c {
	case InputRequired:
		return 4
	case TaskError, ResourceLimit:
		return 3
	case TaskComplete:
		return 2
	case "":
		return 0
	default:
		return 1
	}
}
