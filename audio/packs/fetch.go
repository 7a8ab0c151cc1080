package packs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"peon/internal/version"
)

const (
	attempts     = 4
	firstBackoff = 100 * time.Millisecond
	mostBackoff  = 10 * time.Second
	// stallDeadline ends a download that has stopped moving. A slow one may take until slowDeadline.
	stallDeadline = 15 * time.Second
	slowDeadline  = 10 * time.Minute
)

var (
	errNotFound  = errors.New("not found")
	errOverLimit = errors.New("larger than its limit")
	errStalled   = errors.New("the server stopped answering")
)

// A setback is a failure that may pass.
type setback struct {
	error
	wait time.Duration // what the server asked for
}

// fetch downloads at most limit bytes, and tries again after a setback.
func fetch(ctx context.Context, address string, limit int64) ([]byte, error) {
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, 3*backoff {
		data, err := fetchOnce(ctx, address, limit)
		passing, retry := errors.AsType[setback](err)
		if !retry || attempt == attempts {
			return data, err
		}
		select {
		case <-time.After(min(max(backoff, passing.wait), mostBackoff)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func fetchOnce(ctx context.Context, address string, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, slowDeadline)
	defer cancel()
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	stall := time.AfterFunc(stallDeadline, func() { abandon(errStalled) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "peon/"+version.Number)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, setback{error: err}
	}
	defer response.Body.Close()
	failure := func(cause error) error { return fmt.Errorf("%s: %w", request.URL.Redacted(), cause) }
	switch status := response.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusGone:
		return nil, failure(errNotFound)
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return nil, setback{failure(fmt.Errorf("status %d", status)), time.Duration(seconds) * time.Second}
	case status != http.StatusOK:
		return nil, failure(fmt.Errorf("status %d", status))
	case response.ContentLength > limit:
		return nil, failure(errOverLimit)
	}
	data, err := io.ReadAll(io.TeeReader(io.LimitReader(response.Body, limit+1), watchdog{stall}))
	switch {
	case err != nil:
		return nil, setback{error: failure(err)}
	case int64(len(data)) > limit:
		return nil, failure(errOverLimit)
	}
	return data, nil
}

// A watchdog restarts its timer whenever bytes arrive.
type watchdog struct{ *time.Timer }

func (w watchdog) Write(data []byte) (int, error) {
	w.Reset(stallDeadline)
	return len(data), nil
}
