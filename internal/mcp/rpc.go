package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
)

const maxLine = 1 << 20

// The error codes of JSON-RPC, and MCP's own.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeNoMethod       = -32601
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeNoResource     = -32002
)

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e rpcError) Error() string { return e.Message }

type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

func failure(id json.RawMessage, code int, message string) *response {
	return &response{Version: "2.0", ID: id, Error: &rpcError{code, message}}
}

// Serve answers one message a line until in ends. Requests are taken in turn, so sounds queue in the order asked.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	lines, replies := bufio.NewReaderSize(in, maxLine), json.NewEncoder(out)
	for {
		var reply any
		line, err := lines.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			line, reply = nil, failure(nil, codeInvalidRequest, "the message is larger than the limit of 1 MiB")
			_, err = lines.ReadSlice('\n')
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			reply = s.answerLine(ctx, line)
		}
		if reply != nil {
			if err := replies.Encode(reply); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// answerLine returns the reply to a message or a batch of them, or nil if none is due.
func (s Server) answerLine(ctx context.Context, line []byte) any {
	if !json.Valid(line) {
		return failure(nil, codeParse, "the line is not JSON; send one message a line")
	}
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		if reply := s.answer(ctx, line); reply != nil {
			return reply
		}
		return nil
	}
	var replies []*response
	for _, message := range batch {
		if reply := s.answer(ctx, message); reply != nil {
			replies = append(replies, reply)
		}
	}
	if replies == nil {
		return nil
	}
	return replies
}

func (s Server) answer(ctx context.Context, message []byte) *response {
	var request struct {
		ID, Params json.RawMessage
		Method     string
	}
	if json.Unmarshal(message, &request) != nil || request.Method == "" {
		return failure(request.ID, codeInvalidRequest, "the message is not a JSON-RPC request")
	}
	if request.ID == nil {
		return nil // no notification needs anything done
	}
	result, err := s.call(ctx, request.Method, request.Params)
	if known, ok := errors.AsType[rpcError](err); ok {
		return failure(request.ID, known.Code, known.Message)
	} else if err != nil {
		return failure(request.ID, codeInternal, err.Error())
	}
	return &response{Version: "2.0", ID: request.ID, Result: result}
}
