package process

import "time"

// NextBeat returns the next moment at which the clock is a multiple of interval. Chores that wait for it fall together, so
// an idle process wakes once for all of them; waking costs more than they do.
func NextBeat(interval time.Duration) time.Time {
	now := time.Now()
	return now.Add(interval - time.Duration(now.UnixNano())%interval)
}
