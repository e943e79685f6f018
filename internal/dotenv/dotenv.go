// Package dotenv reads .env files as people write them.
package dotenv

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/cairn/cairn/internal/plaintext"
)

// Read returns the variables in the file at path, or none if there is no such file.
func Read(path string) (map[string]string, error) {
	// A folder of this name is commonly a Python environment.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, nil
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := plaintext.Decode(raw, "")
	if err != nil {
		return nil, err
	}
	return parse(text)
}

// The parser would drop "$WORD" from a password, turn the "\n" of a Windows
// path into a line break, and keep a comment that follows an empty value or
// holds a second "#". Values are meant as written, so it sees none of these.
var (
	hide      = strings.NewReplacer(`\"`, `\"`, `\`, "\uE000", `$`, "\uE001", "\r\n", "\n", "\r", "\n")
	reveal    = strings.NewReplacer("\uE000", `\`, "\uE001", `$`)
	comment   = regexp.MustCompile(`(?m)^([^=#\n]*=(?:[ \t]*[^"'\s][^\n]*?)??)[ \t]+#.*$`)
	reference = regexp.MustCompile(`\$\{\w+\}`)
)

func parse(text string) (map[string]string, error) {
	text = comment.ReplaceAllString(hide.Replace(text), "$1") + "\n"
	values, err := godotenv.Unmarshal(text)
	if err != nil { // its text quotes the rest of the file, secrets and all
		return nil, fmt.Errorf("line %d cannot be read: write NAME=value, close any quote, and save the file as UTF-8", firstBadLine(text))
	}
	for name, value := range values {
		values[name] = reveal.Replace(value)
	}
	expanded := map[string]string{}
	for name, value := range values {
		expanded[name] = reference.ReplaceAllStringFunc(value, func(ref string) string {
			other := strings.Trim(ref, "${}")
			found := cmp.Or(os.Getenv(other), values[other])
			if found == "" || reference.MatchString(found) {
				err = fmt.Errorf("%s refers to %s, which is not set to a plain value", name, ref)
			}
			return found
		})
	}
	return expanded, err
}

// firstBadLine returns the line after the longest start of text that parses.
func firstBadLine(text string) int {
	lines := strings.SplitAfter(text, "\n")
	for n := len(lines); ; n-- {
		if _, err := godotenv.Unmarshal(strings.Join(lines[:n], "")); err == nil {
			return n + 1
		}
	}
}
