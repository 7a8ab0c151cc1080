// Package mcp is a Model Context Protocol server on stdio, through which a model lists and plays the laptop's sounds.
//
// It speaks the protocol itself: linking the official SDK would take the idle relay past its memory limit.
package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"peon/internal/version"
)

// A Server answers one client.
type Server struct {
	// Ask calls one of the transport's methods on the relay.
	Ask func(ctx context.Context, method string, params, result any) error
	// MaxVolume, if set, lowers the laptop's volume for this client's sounds.
	MaxVolume *float64
}

type object = map[string]any

const (
	catalogURI = "peon-ping://catalog"
	packURI    = "peon-ping://pack/"
	plainText  = "text/plain"
)

func (s Server) call(ctx context.Context, method string, raw json.RawMessage) (any, error) {
	var params struct {
		ProtocolVersion, Name, URI string
		Arguments                  json.RawMessage
	}
	if raw != nil && json.Unmarshal(raw, &params) != nil {
		return nil, rpcError{codeInvalidParams, "the parameters do not fit " + method}
	}
	switch method {
	case "initialize":
		return object{
			"protocolVersion": agree(params.ProtocolVersion),
			"capabilities":    object{"tools": object{}, "resources": object{}},
			"serverInfo":      object{"name": "peon-ping", "title": "peon", "version": version.Number},
		}, nil
	case "ping":
		return object{}, nil
	case "tools/list":
		return object{"tools": []any{playTool()}}, nil
	case "tools/call":
		if params.Name != playName {
			return nil, rpcError{codeInvalidParams, fmt.Sprintf("there is no tool %q, only %s", params.Name, playName)}
		}
		text, played := s.play(ctx, params.Arguments)
		return object{"content": []any{object{"type": "text", "text": text}}, "isError": !played}, nil
	case "resources/list":
		return object{"resources": []any{object{
			"uri": catalogURI, "name": "catalog", "mimeType": plainText, "description": "The key and label of every sound, by pack",
		}}}, nil
	case "resources/templates/list":
		return object{"resourceTemplates": []any{object{
			"uriTemplate": packURI + "{name}", "name": "pack", "mimeType": plainText, "description": "One pack's sounds, by category",
		}}}, nil
	case "resources/read":
		text, err := s.read(ctx, params.URI)
		return object{"contents": []any{object{"uri": params.URI, "mimeType": plainText, "text": text}}}, err
	default:
		return nil, rpcError{codeNoMethod, "there is no method " + method}
	}
}

// agree returns the client's revision of the protocol if this server speaks it, and otherwise the newest that it does.
func agree(wanted string) string {
	spoken := []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
	return spoken[max(0, slices.Index(spoken, wanted))]
}
