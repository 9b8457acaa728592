package main

import (
	"cmp"
	"io"
)

// writeWhole gives write a file that appears only if all goes well.
func writeWhole(path string, write func(io.Writer) error) error {
	out, err := createOutput(path)
	if err != nil {
		return err
	}
	defer out.discard()
	if err := write(out); err != nil {
		return cmp.Or(out.unwritten(), err)
	}
	return out.commit()
}

// unwritten explains a write that has failed, if one has.
func (o *output) unwritten() error {
	if _, err := o.Write(nil); err != nil {
		return o.unwritable(err)
	}
	return nil
}

func writeText(path, text string) error {
	return writeWhole(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
