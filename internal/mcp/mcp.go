// Package mcp is a Model Context Protocol server on stdio, through which a model lists and plays the laptop's sounds.
package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"peon/internal/version"
)

// A Server answers one client.
type Server struct {
	// Ask calls one of the transport's methods on the relay.
	Ask func(ctx context.Context, method string, params, result any) error
	// MaxVolume, if set, lowers the laptop's volume for this client's sounds.
	MaxVolume *float64
}

const (
	catalogURI = "peon-ping://catalog"
	packURI    = "peon-ping://pack/"
	plainText  = "text/plain"
)

// Serve answers until standard input ends.
func (s Server) Serve(ctx context.Context) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "peon-ping", Title: "peon", Version: version.Number}, nil)
	server.AddTool(playTool(), s.callTool)
	server.AddResource(&sdk.Resource{
		URI: catalogURI, Name: "catalog", MIMEType: plainText, Description: "The key and label of every sound, by pack",
	}, s.readResource)
	server.AddResourceTemplate(&sdk.ResourceTemplate{
		URITemplate: packURI + "{name}", Name: "pack", MIMEType: plainText, Description: "One pack's sounds, by category",
	}, s.readResource)
	if err := server.Run(ctx, stdio{}); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s Server) callTool(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	text, played := s.play(ctx, request.Params.Arguments)
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: !played}, nil
}

func (s Server) readResource(ctx context.Context, request *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	text, err := s.read(ctx, request.Params.URI)
	if err != nil {
		return nil, err
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: request.Params.URI, MIMEType: plainText, Text: text}}}, nil
}
