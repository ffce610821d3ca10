package kernelname

import (
	"strconv"
	"strings"
)

// ParseKey undoes [Name.Key], except that the function stays readable.
func ParseKey(key string) Name {
	at := strings.LastIndexByte(key, ':')
	lineText, repeatText, _ := strings.Cut(key[at+1:], "#")
	if at <= 0 || lineText == "" || lineText[0] < '1' || lineText[0] > '9' {
		return Name{Function: key}
	}
	name := Name{Function: key[:at]}
	var err error
	if name.Line, err = strconv.Atoi(lineText); err == nil && repeatText != "" {
		name.Repeat, err = strconv.Atoi(repeatText)
	}
	if err != nil {
		return Name{Function: key}
	}
	return name
}
