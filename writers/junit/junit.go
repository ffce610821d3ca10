// Package junit writes a run's checks as JUnit XML: a suite for each kind of check, and a case for each check.
package junit

import (
	"encoding/xml"
	"fmt"
	"io"
	"strconv"

	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

type counts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func (c *counts) add(g checks.Group) {
	c.Tests += len(g.Checks)
	c.Failures += g.Counts[checks.Failed]
	c.Errors += g.Counts[checks.Incomplete]
	c.Skipped += g.Counts[checks.Known] + g.Counts[checks.Unverified]
}

type document struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	counts
	Suites []suite `xml:"testsuite"`
}

type suite struct {
	Name string `xml:"name,attr"`
	counts
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	File    string   `xml:"file,attr,omitempty"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
	Skipped *problem `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type problem struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// Write renders the report.
func Write(w io.Writer, r *checks.Report) error {
	d := document{Name: textreport.Printable("kernlens " + r.Run.Command + ": " + r.Run.Run)}
	properties := []property{{"headline", r.Headline}, {"exit_code", strconv.FormatInt(r.Run.ExitCode, 10)}}
	for _, label := range r.Run.Labels {
		properties = append(properties, property{textreport.Printable("label." + label.Key), textreport.Printable(label.Value)})
	}
	for _, g := range r.Groups() {
		s := suite{Name: g.Kind, Properties: properties, Cases: cases(g)}
		s.add(g)
		d.add(g)
		d.Suites = append(d.Suites, s)
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(d); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// cases numbers checks of one name. Some servers keep one case of each name, and could drop the failure.
func cases(g checks.Group) []testCase {
	all := make([]testCase, len(g.Checks))
	uses := map[[2]string]int{}
	for i, check := range g.Checks {
		c := newCase(check)
		for name := c.Name; uses[[2]string{c.Class, c.Name}] > 0; {
			uses[[2]string{c.Class, name}]++
			c.Name = fmt.Sprintf("%s #%d", name, uses[[2]string{c.Class, name}])
		}
		uses[[2]string{c.Class, c.Name}]++
		all[i] = c
	}
	return all
}

func newCase(check *checks.Check) testCase {
	c := testCase{Class: check.Kind, Name: textreport.Printable(check.Name), File: textreport.Printable(check.Source)}
	if check.Folder != "" && check.Folder != "." {
		c.Class += "." + textreport.Printable(check.Folder)
	}
	summary := textreport.Printable(check.Summary())
	// Some servers show only the body.
	body := check.Detail
	if body == "" {
		body = summary
	}
	switch check.Outcome {
	case checks.Failed:
		c.Failure = &problem{check.Verdict, summary, body}
	case checks.Incomplete:
		c.Error = &problem{check.Verdict, summary, body}
	case checks.Known:
		c.Skipped = &problem{Message: "known failure, " + summary, Detail: check.Detail}
	case checks.Unverified:
		c.Skipped = &problem{Message: summary}
	default:
		c.Output = body
	}
	return c
}
