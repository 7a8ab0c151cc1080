package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxMessage = 1 << 20

// stdio is the SDK's own transport, except that a line that is no message gets an error, and the session goes on.
type stdio struct{}

func (stdio) Connect(ctx context.Context) (sdk.Connection, error) {
	checked, sink := io.Pipe()
	go func() { // it ends with standard input, or with the process
		passJSON(os.Stdin, sink)
		sink.Close()
	}()
	conn, err := (&sdk.IOTransport{Reader: checked, Writer: os.Stdout}).Connect(ctx)
	return connection{conn}, err
}

// passJSON copies the lines that are JSON, since the SDK's decoder cannot go on after one that is not.
func passJSON(input io.Reader, output io.Writer) {
	lines := bufio.NewReaderSize(input, maxMessage+len("\r\n"))
	for err := error(nil); err == nil; {
		var line []byte
		line, err = lines.ReadSlice('\n')
		switch line = bytes.TrimSpace(line); {
		case errors.Is(err, bufio.ErrBufferFull):
			refuse(jsonrpc.CodeInvalidRequest, "the line is over the limit of 1 MiB")
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = lines.ReadSlice('\n')
			}
		case json.Valid(line):
			_, _ = fmt.Fprintf(output, "%s\n", line)
		case len(line) > 0:
			refuse(jsonrpc.CodeParseError, "the line is not JSON; send one JSON-RPC message a line")
		}
	}
}

type connection struct{ sdk.Connection }

func (c connection) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := c.Connection.Read(ctx)
		if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) || ctx.Err() != nil {
			return message, err
		}
		refuse(jsonrpc.CodeInvalidRequest, fmt.Sprintf("the line is no JSON-RPC message: %.200v", err))
	}
}

// refuse replies with a null id, which the SDK would leave out. One write to a file never mixes with another.
func refuse(code int64, reason string) {
	failure, _ := json.Marshal(jsonrpc.Error{Code: code, Message: reason})
	fmt.Fprintf(os.Stdout, `{"jsonrpc":"2.0","id":null,"error":%s}`+"\n", failure)
}
