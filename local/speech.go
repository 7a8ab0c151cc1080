package local

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"peon/internal/config"
	"peon/internal/event"
)

const speechDeadline = 20 * time.Second

//go:embed scripts/speak.ps1
var speakScript string

// Synthesize returns text spoken, as a WAV file at full volume.
func Synthesize(ctx context.Context, text string, speech config.Speech) (wav []byte, err error) {
	// Between double brackets, say reads commands and espeak-ng phonemes.
	text = strings.NewReplacer("[", "(", "]", ")").Replace(event.Line(text, event.MaxText))
	if text == "" {
		return nil, errors.New("there is nothing to say")
	}
	if speech.Rate = cmp.Or(speech.Rate, 1); speech.Voice == "default" {
		speech.Voice = ""
	}
	model := os.Getenv("PEON_PIPER_MODEL")
	if strings.HasSuffix(speech.Voice, ".onnx") {
		model, speech.Voice = speech.Voice, ""
	}
	ctx, cancel := context.WithTimeout(ctx, speechDeadline)
	defer cancel()
	switch piperReady := model != "" && installed("piper"); {
	case speech.Backend == "elevenlabs":
		return nil, errors.New(`peon has no ElevenLabs voice; run "peon config set tts.backend auto"`)
	case speech.Backend == "piper" && !piperReady:
		return nil, errors.New("piper must be on PATH, with the path of an .onnx model in tts.voice or PEON_PIPER_MODEL")
	case speech.Backend != "native" && piperReady:
		wav, err = record(ctx, text, "piper", func(file string) []string {
			return []string{"--model", model, "--output_file", file, "--length_scale", fmt.Sprintf("%.2f", 1/speech.Rate)}
		})
	default:
		wav, err = here().speak(ctx, text, speech)
	}
	if err == nil && !bytes.HasPrefix(wav, []byte("RIFF")) {
		return nil, errors.New("the speech engine made no sound; check tts.voice")
	}
	return wav, err
}

// record runs an engine that reads text on its standard input and writes a file.
func record(ctx context.Context, text, engine string, arguments func(file string) []string) ([]byte, error) {
	dir, err := os.MkdirTemp("", appName)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "speech.wav")
	cmd := command(ctx, engine, arguments(file)...)
	cmd.Stdin = strings.NewReader(text + "\n")
	if _, err := output(cmd); err != nil {
		return nil, err
	}
	wav, _ := os.ReadFile(file) // Synthesize explains a missing one
	return wav, nil
}

func wordsPerMinute(speech config.Speech) string { return fmt.Sprintf("%.0f", 175*speech.Rate) }

func voiceOption(speech config.Speech) []string {
	if speech.Voice == "" {
		return nil
	}
	return []string{"-v", speech.Voice}
}

func (p powerShell) speak(ctx context.Context, text string, speech config.Speech) ([]byte, error) {
	printed, err := output(p.script(ctx, speakScript, map[string]any{"text": text, "voice": speech.Voice, "rate": windowsRate(speech.Rate)}))
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(printed)
}

// windowsRate converts to a scale on which -10 is a third of the usual speed, and 10 is three times it.
func windowsRate(rate float64) int {
	return int(min(max(math.Round(10*math.Log(rate)/math.Log(3)), -10), 10))
}
