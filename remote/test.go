package remote

import (
	"context"
	"os"
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/transport"
)

// Test sends an event the whole way that a hook's goes, and returns what the relay's outputs made of it.
func Test(ctx context.Context, paths config.Paths, category event.Category) (result transport.Result, recorded time.Duration, err error) {
	if paired, laptop, err := HasRole(paths); err != nil {
		return result, 0, err
	} else if !paired && !laptop {
		return result, 0, ErrNoRole
	}
	ctx, cancel := context.WithTimeout(ctx, 90*time.Second) // its sound may wait behind others
	defer cancel()
	dir, _ := os.Getwd()
	began := time.Now()
	report := event.Report{Kind: event.Test, Name: "Test", Agent: "peon", Dir: dir, Category: category, Detail: "peon works."}
	id, err := Submit(ctx, paths, report, true)
	if err != nil {
		return result, 0, err
	}
	recorded = time.Since(began)
	err = Ask(ctx, paths, transport.MethodResult, id, &result)
	return result, recorded, err
}
