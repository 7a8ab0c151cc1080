package config

import "peon/internal/disk"

// A Role is what the user has stated about an unpaired machine. A pairing overrides it.
type Role struct {
	// Laptop says that the machine plays for itself, so a hook starts its relay if that is down.
	Laptop bool `json:"laptop"`
	// Listen is how the relay was last started, and so how a hook starts it again.
	Listen Listen `json:"listen"`
	// Profile is the Claude Code folder in which to look for peon-ping's settings.
	Profile string `json:"profile,omitempty"`
}

// Listen holds the relay's flags.
type Listen struct {
	Bind       string `json:"bind,omitempty"`
	Port       int    `json:"port,omitempty"`
	Legacy     bool   `json:"legacy,omitempty"`
	Containers bool   `json:"containers,omitempty"`
}

func (p Paths) roleFile() string { return p.Stored("role.json") }

// LoadRole returns the stated role.
func LoadRole(paths Paths) (Role, error) { return disk.Load[Role](paths.roleFile()) }

// UpdateRole changes the stated role.
func UpdateRole(paths Paths, change func(*Role)) error {
	return disk.Update(paths.roleFile(), func(role *Role) error {
		change(role)
		return nil
	})
}
