package input

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a text file of at most limit bytes and gives it with plain newlines however it was saved.
func ReadFile(path string, limit int64) ([]byte, error) {
	raw, err := ReadFileBytes(path, limit)
	if err != nil {
		return nil, err
	}
	return decode(path, raw)
}

// Read is [ReadFile] for a stream, which errors call by name.
func Read(name string, r io.Reader, limit int64) ([]byte, error) {
	raw, err := ReadBytes(name, r, limit)
	if err != nil {
		return nil, err
	}
	return decode(name, raw)
}

// ReadFileBytes reads a file of at most limit bytes exactly as it was saved. It is for a file that has to be judged
// as another program would read it.
func ReadFileBytes(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // Nothing was written, so nothing can be lost.
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	return ReadBytes(path, file, limit)
}

// Open is [os.Open] with an error for the user.
func Open(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return file, nil
}

// ReadBytes is [ReadFileBytes] for a stream, which errors call by name.
func ReadBytes(name string, r io.Reader, limit int64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	if int64(len(raw)) > limit {
		return nil, tooLarge(name, limit)
	}
	return raw, nil
}

func tooLarge(name string, limit int64) error {
	return Position{File: name}.Errorf("the file is larger than the limit of %d bytes", limit).Remedy("check that it is the right file")
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Position{File: name}.Errorf("cannot read the file: %v", err).Remedy("check the path and its permissions")
}

// decode turns text as editors and shells save it (with a byte order mark, which may announce UTF-16, and with CRLF or CR)
// into text with plain newlines. Line numbers are kept. Binary data and a terminal's escape codes are refused.
func decode(name string, raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, unreadable(name, err)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		// A file converted to CRLF twice has CR CR LF, which is still one line end.
		for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
			text = bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
		}
	}
	place := func(at int) Position { return Position{name, 1 + bytes.Count(text[:at], []byte("\n"))} }
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return nil, place(at).Errorf("the file holds a NUL byte, so it is not text").
			Remedy("unpack it if it is compressed, or save it as UTF-8")
	}
	if at := bytes.Index(text, []byte("\x1b[")); at >= 0 {
		return nil, place(at).Errorf("the file holds a terminal's escape codes, such as those for colour").
			Remedy("save the output of the program itself, with no pager or highlighting between")
	}
	return text, nil
}
