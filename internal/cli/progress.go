package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	largeFile = 4 << 20
	redraw    = 100 * time.Millisecond
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progressLine is one line that is drawn over and over while a large file moves.
type progressLine struct {
	// terminal is nil where nobody watches.
	terminal io.Writer

	mu sync.Mutex
	// verb is blank while no transfer runs.
	verb  string
	drawn time.Time
	width int
}

// start shows the reports of a transfer, from now until stop.
func (p *progressLine) start(verb string) (report func(done, total int64)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.verb = verb
	return p.report
}

// stop erases the line. A report may still come from the transport's goroutine, and is dropped.
func (p *progressLine) stop() {
	p.start("")
	p.clear()
}

func (p *progressLine) report(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.terminal == nil || p.verb == "" || max(done, total) < largeFile:
	case done == total:
		p.erase()
	case total > 0:
		p.draw("%s %s of %s (%d%%)", p.verb, size(done), size(total), done*100/total)
	default:
		p.draw("%s %s", p.verb, size(done))
	}
}

// reportStage shows how many items of a move's stage are done.
func (p *progressLine) reportStage(stage string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw("%s: %d of %d (%d%%)", stage, done, total, done*100/max(total, 1))
}

// draw writes over the line, unless that was drawn a moment ago.
func (p *progressLine) draw(format string, args ...any) {
	if time.Since(p.drawn) >= redraw {
		line := fmt.Sprintf(format, args...)
		p.drawn, p.width = time.Now(), max(p.width, len(line))
		fmt.Fprintf(p.terminal, "\r%-*s", p.width, line)
	}
}

// clear makes room for other text.
func (p *progressLine) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progressLine) erase() {
	if p.width > 0 {
		fmt.Fprintf(p.terminal, "\r%*s\r", p.width, "")
	}
	p.width, p.drawn = 0, time.Time{}
}
