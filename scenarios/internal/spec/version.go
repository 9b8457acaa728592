package spec

import "fmt"

// version is that of the scenario language.
const version = "1"

// VersionKey is the key "version" of a scenario.
func VersionKey() Key {
	known := Scalar("`"+version+"`", func(text string) (string, error) {
		if text != version {
			return "", fmt.Errorf("this ibfab reads version %s, not %q; correct it, or use a newer ibfab", version, text)
		}
		return text, nil
	}).Offering(version)
	return NewKey("version", new(string), known, "The version of the language, which is "+version+".").Required()
}
