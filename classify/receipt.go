package classify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/polder/polder/internal/atomicfile"
)

// receipt says what an output was made from. It lies in a hidden folder beside the output, and has the output's
// modification time, so that its content is the same for every run that makes the same output.
type receipt struct {
	Input  string `json:"input"`
	Recipe string `json:"recipe"` // of the models and options
	// Both digests cover the input and its lenders. Content is consulted only when Stamps, which is of sizes and
	// modification times, differs: a rerun reads no tile, and copying the tiles does not undo the work.
	Stamps      string `json:"stamps"`
	Content     string `json:"content"`
	Output      string `json:"output_sha256"`
	OutputBytes int64  `json:"output_bytes"`
	Counts
	Neighbours int      `json:"neighbours"`
	Warnings   []string `json:"warnings,omitempty"`
}

// labelsVersion goes up when a change to the program changes labels, so that reruns do not mix the two.
const labelsVersion = 1

func receiptPath(output string) string {
	return filepath.Join(filepath.Dir(output), ".polder", digest([]byte(filepath.Base(output)))[:32]+".json")
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (r *run) digestRecipe() string {
	parts := []any{labelsVersion, r.opts.Fusion, r.opts.Samplings, r.Probabilities, r.relabels, r.Units, r.Columns}
	for _, model := range r.opts.Models {
		parts = append(parts, model.Digest())
	}
	return digest(fmt.Appendf(nil, "%#v", parts))
}

func stampOf(info fs.FileInfo) [2]int64 { return [2]int64{info.Size(), info.ModTime().UnixNano()} }

func digestStamps(t *tile) string {
	var stamps []byte
	for _, source := range append([]*tile{t}, t.lenders...) {
		stamp := stampOf(source.stat)
		stamps = littleEndian.AppendUint64(littleEndian.AppendUint64(stamps, uint64(stamp[0])), uint64(stamp[1]))
	}
	return digest(stamps)
}

func digestContent(ctx context.Context, t *tile) (string, error) {
	var hashes []byte
	for _, source := range append([]*tile{t}, t.lenders...) {
		hash, err := source.contentHash(ctx)
		if err != nil {
			return "", err
		}
		hashes = append(hashes, hash...)
	}
	return digest(hashes), nil
}

func (t *tile) contentHash(ctx context.Context) (hash string, err error) {
	t.hashMu.Lock()
	defer t.hashMu.Unlock()
	if t.hash == "" {
		t.hash, err = hashFile(ctx, t.path)
	}
	return t.hash, err
}

func hashFile(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	for err == nil {
		if _, err = io.CopyN(hash, file, 16<<20); err == nil {
			err = ctx.Err()
		}
	}
	if !errors.Is(err, io.EOF) {
		return "", err
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// consultReceipt reports whether the tile's output is finished. An output that this same job made, from an input
// or neighbours that have changed since, may be replaced without Overwrite; any other is somebody's work.
func (r *run) consultReceipt(ctx context.Context, t *tile) (finished bool, err error) {
	old, found := receiptFor(ctx, t.output)
	if r.recipe == "" || !found {
		return false, nil
	}
	if old.Recipe != r.recipe {
		if r.Overwrite {
			return false, nil
		}
		return false, fmt.Errorf("%s: made with another model or other options, it %w", t.output, atomicfile.ErrExists)
	}
	input, err := filepath.Abs(t.path)
	if finished = old.Input == input && old.Stamps == digestStamps(t); err == nil && !finished {
		var content string
		content, err = digestContent(ctx, t)
		finished = err == nil && content == old.Content
	}
	if finished {
		t.result.Counts, t.result.Neighbours, t.result.Warnings = old.Counts, old.Neighbours, old.Warnings
	}
	t.replace = t.replace || old.Input == input
	return finished, err
}

// receiptFor returns the receipt of an output, if both exist and the output is as it was written.
func receiptFor(ctx context.Context, output string) (old receipt, found bool) {
	written, outputErr := os.Stat(output)
	issued, receiptErr := os.Stat(receiptPath(output))
	if outputErr != nil || receiptErr != nil {
		return old, false
	}
	if data, err := os.ReadFile(receiptPath(output)); err != nil || json.Unmarshal(data, &old) != nil {
		return old, false
	}
	if written.ModTime().Equal(issued.ModTime()) && written.Size() == old.OutputBytes {
		return old, true
	}
	hash, err := hashFile(ctx, output)
	return old, err == nil && hash == old.Output
}

// draftReceipt is called before any point is read, so that a file that changes later is seen to have changed.
// It returns nil if the run keeps no receipts.
func (r *run) draftReceipt(ctx context.Context, t *tile) (draft *receipt, err error) {
	if r.recipe == "" {
		return nil, nil
	}
	draft = &receipt{Recipe: r.recipe, Stamps: digestStamps(t)}
	if draft.Input, err = filepath.Abs(t.path); err == nil {
		draft.Content, err = digestContent(ctx, t)
	}
	return draft, err
}

// issue writes the receipt just before the output takes its name. Whenever the program is killed, an output that
// exists therefore has its receipt.
func (r *receipt) issue(ctx context.Context, t *tile, written *os.File) error {
	if r == nil {
		return nil
	}
	info, err := written.Stat()
	if err != nil {
		return err
	}
	if r.Output, err = hashFile(ctx, written.Name()); err != nil {
		return err
	}
	r.OutputBytes, r.Counts, r.Neighbours, r.Warnings = info.Size(), t.result.Counts, t.result.Neighbours, t.result.Warnings
	opts := atomicfile.Options{Overwrite: true, BeforeRename: func(receipt *os.File) error {
		_ = os.Chtimes(receipt.Name(), info.ModTime(), info.ModTime()) // without it, a rerun hashes the output
		if stale, err := filepath.EvalSymlinks(t.output); err == nil && t.replace {
			return os.Remove(stale)
		}
		return nil
	}}
	return atomicfile.Write(receiptPath(t.output), opts, func(f *os.File) error { return json.NewEncoder(f).Encode(r) })
}
