package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"regexp"
	"sync/atomic"
	"time"
)

// infoPipe is a program's standard error. The offload runtime's INFO lines go to a log, and the rest to the user.
type infoPipe struct {
	programEnd, ourEnd *os.File
	programEnded       atomic.Bool
	drained            chan error
}

func newInfoPipe(logPath string, user io.Writer, showInfo bool) (*infoPipe, error) {
	ourEnd, programEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &infoPipe{programEnd: programEnd, ourEnd: ourEnd, drained: make(chan error)}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, errors.Join(err, ourEnd.Close(), programEnd.Close())
	}
	go func() {
		err := splitInfo(p, log, user, showInfo)
		p.drained <- cmp.Or(err, log.Close())
	}()
	return p, nil
}

// Read gives up on a silent pipe once the program has ended, as a process that it left behind may hold the other end.
func (p *infoPipe) Read(data []byte) (int, error) {
	if p.programEnded.Load() {
		_ = p.ourEnd.SetReadDeadline(time.Now().Add(strayOutputWait)) // pipes have deadlines
	}
	return p.ourEnd.Read(data)
}

func (p *infoPipe) close() error {
	p.programEnded.Store(true)
	p.programEnd.Close()
	defer p.ourEnd.Close()
	_ = p.ourEnd.SetReadDeadline(time.Now().Add(strayOutputWait)) // for a read that is under way
	return <-p.drained
}

var (
	infoPrefix = regexp.MustCompile(`(?:Libomptarget|omptarget|"?PluginInterface"?|AMDGPU|CUDA|LEVEL_ZERO) device -?\d+ info: `)
	// infoBody finds the start of a body. One that it does not know reaches the user, so that none of the program's text is lost.
	infoBody = regexp.MustCompile(`(?:Entering|Exiting) OpenMP (?:kernel|data region) |Updating (?:data within the )?OpenMP data |` +
		`(?:Creating new|Removing) map entry with |Mapping (?:exists|does not exist) |Return HstPtrBegin |` +
		`Copying data from (?:host|device) to |Launching kernel |OpenMP Host-Device pointer |Host Ptr +Target Ptr|` +
		`Record initialized with |Record Replay Initialized |Allocated \d+ bytes at |#Args: |0x[0-9a-f]{16} 0x[0-9a-f]{16} |` +
		`(?:to|from|tofrom|alloc|private|firstprivate|use_address|attach|is_device_ptr)\(`)
)

// splitInfo reads to the end whatever fails, so that the program never blocks. It returns the log's error.
func splitInfo(stderr io.Reader, log, user io.Writer, showInfo bool) error {
	s := infoSplitter{log: bufio.NewWriter(log), user: bufio.NewWriter(user), showInfo: showInfo}
	// A read takes all that a pipe holds, so it ends where a write did, never within a prefix.
	buffer := make([]byte, 1<<20)
	for {
		n, err := stderr.Read(buffer)
		for line := range bytes.Lines(buffer[:n]) {
			s.add(line)
		}
		_ = s.user.Flush() // a reader that has gone is no reason to lose the capture
		if logErr := s.log.Flush(); err != nil {
			return logErr
		}
	}
}

// infoSplitter follows a stream in which the runtime writes a line's prefix and its body separately,
// and from glibc 2.37 a long body in pieces, so that other threads' text can come between.
type infoSplitter struct {
	log, user *bufio.Writer
	showInfo  bool
	// awaited counts the prefixes whose bodies have not begun, and unended the bodies that lack their line end.
	awaited, unended int
}

// add takes a line, or as much of one as has been written.
func (s *infoSplitter) add(text []byte) {
	for bytes.Contains(text, []byte(" info: ")) {
		prefix := infoPrefix.FindIndex(text)
		if prefix == nil {
			break
		}
		s.addBetweenPrefixes(text[:prefix[0]])
		s.keep(text[prefix[0]:prefix[1]])
		s.awaited++
		text = text[prefix[1]:]
	}
	s.addBetweenPrefixes(text)
}

func (s *infoSplitter) addBetweenPrefixes(text []byte) {
	bodies := infoBody.FindAllIndex(text, s.awaited)
	ours := len(text)
	if s.unended > 0 {
		ours = 0
	} else if len(bodies) > 0 {
		ours = bodies[0][0]
	}
	_, _ = s.user.Write(text[:ours]) // errors wait for Flush
	s.keep(text[ours:])
	s.awaited, s.unended = s.awaited-len(bodies), s.unended+len(bodies)
	if bytes.HasSuffix(text[ours:], []byte("\n")) {
		s.unended--
	}
}

func (s *infoSplitter) keep(text []byte) {
	_, _ = s.log.Write(text) // errors wait for Flush
	if s.showInfo {
		_, _ = s.user.Write(text)
	}
}
