package transport

import (
	"bytes"
	"fmt"
	"testing"
)

func TestTheSendQueueKeepsOrderWithinItsBound(t *testing.T) {
	q := newSendQueue()
	var want, got []byte
	for n := range maxQueued - 2 {
		frame := fmt.Appendf(nil, "%100d", n)
		want = append(want, frame...)
		q.add(frame)
	}
	if !q.add(nil) || !q.add([]byte("after the end")) || q.add([]byte("one too many")) {
		t.Error("the bound is wrong")
	}
	for last := false; !last; {
		if len(q.waiting) == 0 {
			t.Fatal("frames are left, and the writer is not told")
		}
		<-q.waiting
		var batch []byte
		batch, last = q.take()
		if len(batch) > writeBatch+100 {
			t.Errorf("a batch has %d bytes", len(batch))
		}
		got = append(got, batch...)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}
