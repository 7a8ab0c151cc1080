package packs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"peon/internal/event"
)

const mostIndexSize = 20 << 20

// A Registry is an index of published packs, and the host that serves their files.
type Registry struct {
	IndexURL string
	// FilesURL is followed by each entry's repository, ref, path and file.
	FilesURL string
}

// NewRegistry returns the registry at these addresses, unless $PEON_REGISTRY_URL or $PEON_REGISTRY_FILES_URL names another.
func NewRegistry(indexURL, filesURL string) Registry {
	return Registry{cmp.Or(os.Getenv("PEON_REGISTRY_URL"), indexURL), cmp.Or(os.Getenv("PEON_REGISTRY_FILES_URL"), filesURL)}
}

// An Entry is one published pack. Its text is safe to print.
type Entry struct {
	Name           string   `json:"name"`
	DisplayName    string   `json:"display_name"`
	Version        string   `json:"version"`
	Description    string   `json:"description"`
	Tier           string   `json:"trust_tier"`
	Language       string   `json:"language"`
	Tags           []string `json:"tags"`
	Sounds         int      `json:"sound_count"`
	Size           int64    `json:"total_size_bytes"`
	Repo           string   `json:"source_repo"`
	Ref            string   `json:"source_ref"`
	Path           string   `json:"source_path"`
	ManifestSHA256 string   `json:"manifest_sha256"`
}

// An Index is the published packs, in alphabetical order.
type Index []Entry

// Index downloads the list of packs.
func (r Registry) Index(ctx context.Context) (Index, error) {
	data, err := fetch(ctx, r.IndexURL, mostIndexSize)
	if err != nil {
		return nil, fmt.Errorf("the pack registry: %w; check the network, and registry_url in the config", err)
	}
	index, err := parseIndex(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a pack registry's index: %w", r.IndexURL, err)
	}
	return index, nil
}

// parseIndex passes over values of the wrong type, because the real index breaks its own schema.
func parseIndex(data []byte) (Index, error) {
	var file struct{ Packs Index }
	err := json.Unmarshal(data, &file)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return nil, err
	}
	if file.Packs == nil {
		return nil, errors.New(`it has no "packs"`)
	}
	index := slices.DeleteFunc(file.Packs, func(e Entry) bool { return !usableName(e.Name) })
	for i := range index {
		e := &index[i]
		for _, text := range []*string{&e.DisplayName, &e.Version, &e.Description, &e.Tier, &e.Language} {
			*text = event.Line(*text, event.MaxText)
		}
	}
	slices.SortStableFunc(index, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return index, nil
}

// Find returns the entry of that name.
func (index Index) Find(name string) (Entry, error) {
	i := slices.IndexFunc(index, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return Entry{}, fmt.Errorf("the registry has no pack %q; try \"peon packs search\"", name)
	}
	return index[i], nil
}

// Search returns the entries whose name, description or tags hold every word of query, in any case.
func (index Index) Search(query string) Index {
	words := strings.Fields(strings.ToLower(query))
	return slices.DeleteFunc(slices.Clone(index), func(e Entry) bool {
		text := strings.ToLower(fmt.Sprintln(e.Name, e.DisplayName, e.Description, e.Tags))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// InLanguages returns the entries in any of the languages, or all if none is given. "pt" also finds "pt-BR".
func (index Index) InLanguages(languages []string) Index {
	return slices.DeleteFunc(slices.Clone(index), func(e Entry) bool {
		for spoken := range strings.SplitSeq(strings.ToLower(e.Language), ",") {
			for _, wanted := range languages {
				if strings.HasPrefix(strings.TrimSpace(spoken)+"-", strings.ToLower(wanted)+"-") {
					return false
				}
			}
		}
		return len(languages) > 0
	})
}

func (r Registry) fileURL(e Entry, file string) (string, error) {
	address := strings.TrimRight(r.FilesURL, "/")
	for segment := range strings.SplitSeq(strings.Join([]string{e.Repo, e.Ref, e.Path, file}, "/"), "/") {
		if segment == ".." || e.Repo == "" || e.Ref == "" {
			return "", errors.New("its entry in the registry has no usable source")
		}
		if segment != "" && segment != "." {
			address += "/" + url.PathEscape(segment)
		}
	}
	return address, nil
}
