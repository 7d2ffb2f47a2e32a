package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func applyCommand() *cobra.Command {
	var files []string
	var dryRun bool
	request := &berthv1.ApplyRequest{}
	command := clientCommand{
		use: "apply -f FILE", short: "Create or change games, fleets, aliases, queues, matchmakers and worlds from manifests", args: takes(0, 0),
		check: func([]string) (err error) {
			if len(files) == 0 {
				return usagef("-f FILE is required")
			}
			request.Manifests, _, err = readManifests(files)
			return err
		},
		run: func(in invocation) error {
			if dryRun {
				return showDifference(in, request.GetManifests())
			}
			response, err := in.Apply(in.ctx, request)
			if err != nil {
				return err
			}
			printWarnings(response.GetResults())
			if in.json {
				return printJSONArray(response.GetResults())
			}
			for _, result := range response.GetResults() {
				if err := printLine("%s %s %s", result.GetKind(), result.GetName(), result.GetOutcome()); err != nil {
					return err
				}
			}
			return nil
		},
	}.build()
	command.Flags().StringArrayVarP(&files, "file", "f", nil, "a manifest `FILE`, or - for standard input; may be repeated")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing; show how each field would change, and what that would cause")
	return command
}

// applied is a result of a real apply or of a dry run.
type applied interface {
	GetKind() string
	GetName() string
	GetWarnings() []string
}

func printWarnings[R applied](results []R) {
	for _, result := range results {
		for _, warning := range result.GetWarnings() {
			progress("warning: %s %s: %s", result.GetKind(), result.GetName(), warning)
		}
	}
}

// readManifests parses files, and also returns them with their includes in the form that the API takes.
func readManifests(paths []string) ([]*berthv1.Manifest, manifest.Set, error) {
	var files []manifest.File
	var messages []*berthv1.Manifest
	for _, path := range paths {
		dir, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			return nil, manifest.Set{}, err
		}
		content, err := readBounded(path)
		if err != nil {
			return nil, manifest.Set{}, err
		}
		message := &berthv1.Manifest{Name: strings.ToValidUTF8(inputName(path), "?"), Text: asText(content), Directory: filepath.ToSlash(dir), Includes: map[string]string{}}
		messages = append(messages, message)
		files = append(files, manifest.File{Name: message.GetName(), Dir: message.GetDirectory(), Content: content, Include: func(name string) ([]byte, error) {
			full := name
			if !filepath.IsAbs(name) {
				full = filepath.Join(dir, name)
			}
			included, err := readBounded(full)
			message.Includes[name] = asText(included)
			return included, err
		}})
	}
	set, err := manifest.Parse(files...)
	return messages, set, err
}

// asText is empty for what is not text. Parsing reports that, with the file's name.
func asText(content []byte) string {
	text, _ := words.DecodeFile(content)
	return text
}

// readBounded reads one byte more than a manifest may have, which is enough for parsing to refuse it.
func readBounded(path string) ([]byte, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, manifest.MaxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w; name a file", err)
	}
	return content, nil
}
