package manual_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	codeSpan = regexp.MustCompile("`([^`]+)`")
	// link finds the target of "[text](target)" and of "[label]: target".
	link        = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +)([^)\s]+)`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*\S)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	// packagePath finds a folder as the go command is given it.
	packagePath = regexp.MustCompile(`\B\./((?:client|cmd|internal|test)(?:/\w+)*)`)
)

// anchors names a page's headings as GitHub does.
func (p page) anchors() map[string]bool {
	anchors := map[string]bool{}
	for _, title := range heading.FindAllStringSubmatch(p.prose, -1) {
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
		anchor := base
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		anchors[anchor] = true
	}
	return anchors
}

func TestLinksResolveAndTheReadmeHasEveryGuide(t *testing.T) {
	pages := allPages(t)
	// GitHub shows these two by itself.
	inReadme := map[string]bool{"README.md": true, "SECURITY.md": true}
	for _, p := range pages {
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			target, err := url.Parse(found[1])
			if err != nil {
				t.Errorf("%s: %v", p.name, err)
				continue
			}
			if target.IsAbs() {
				continue
			}
			name := p.name
			if target.Path != "" {
				name = path.Join(path.Dir(p.name), target.Path)
			}
			inReadme[name] = inReadme[name] || p.name == "README.md"
			if _, err := fs.Stat(repository, name); err != nil {
				t.Errorf("%s links to %s: %v", p.name, target, err)
			} else if target.Fragment != "" && !readPage(t, name).anchors()[target.Fragment] {
				t.Errorf("%s links to %s: there is no such heading", p.name, target)
			}
		}
	}
	for _, p := range pages {
		if !inReadme[p.name] {
			t.Errorf("README.md has no link to %s", p.name)
		}
	}
}

func TestNamedPackagesExist(t *testing.T) {
	for _, p := range allPages(t) {
		text := p.prose
		for _, b := range p.blocks {
			text += b.text
		}
		for _, found := range packagePath.FindAllStringSubmatch(text, -1) {
			if _, err := fs.Stat(repository, found[1]); err != nil {
				t.Errorf("%s names %s: %v", p.name, found[0], err)
			}
		}
	}
}
