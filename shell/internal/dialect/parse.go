// Package dialect is where the interpreter's language meets bash's. Gap names
// what the interpreter cannot run exactly, so that the script can go to bash
// before any of it has run. Rewrite mends the common gaps that remain, mostly
// by calls of hooks that the shell provides. Both are pure.
//
// The finder is in the files named gap*.go, one for each kind of construct.
package dialect

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script is parsed text.
type Script struct {
	Text string
	File string // for BASH_SOURCE; empty if the text is no file's
	// Lines are what bash reads and runs at a time. After a syntax error they
	// are those before it, which bash would still run.
	Lines []Line
	Err   error
}

// Line is the statements up to a newline.
type Line struct {
	Stmts []*syntax.Stmt
	End   int // the offset of the next line, past any here-document
}

// Parse splits text into lines.
func Parse(text, file string) *Script {
	s := &Script{Text: text, File: file}
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			s.Err = err
			break
		}
		stmts = append(stmts, stmt)
	}
	first := 0
	for i, stmt := range stmts {
		if s.goesOn(stmt, i+1 == len(stmts)) {
			continue
		}
		s.Lines, first = append(s.Lines, Line{stmts[first : i+1], s.endOf(stmts[first : i+1])}), i+1
	}
	return s
}

// goesOn tells whether another statement, or the syntax error, is on a statement's line.
func (s *Script) goesOn(stmt *syntax.Stmt, last bool) bool {
	if !stmt.Semicolon.IsValid() {
		failure, failed := errors.AsType[syntax.ParseError](s.Err)
		return last && failed && failure.Pos.Line() <= stmt.End().Line()
	}
	rest := strings.TrimSpace(s.lineFrom(stmt.Semicolon.Offset() + 1))
	return rest != "" && rest[0] != '#' && (!last || s.Err != nil)
}

func (s *Script) endOf(stmts []*syntax.Stmt) int {
	end := stmts[len(stmts)-1].End().Offset()
	for _, stmt := range stmts {
		for node := range syntax.Preorder(stmt) {
			if r, ok := node.(*syntax.Redirect); ok {
				end = max(end, r.ClosePos.Offset())
			}
		}
	}
	return min(int(end)+len(s.lineFrom(end))+1, len(s.Text))
}

func (s *Script) statements() (stmts []*syntax.Stmt) {
	for _, line := range s.Lines {
		stmts = append(stmts, line.Stmts...)
	}
	return stmts
}

func (s *Script) lineFrom(offset uint) string {
	rest, _, _ := strings.Cut(s.Text[min(int(offset), len(s.Text)):], "\n")
	return rest
}

func (s *Script) source(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.Text))
	return s.Text[min(int(node.Pos().Offset()), end):end]
}

// Lone tells whether bash would replace itself with the script's one program.
func (s *Script) Lone() bool {
	if len(s.Lines) != 1 || len(s.Lines[0].Stmts) != 1 {
		return false
	}
	stmt := s.Lines[0].Stmts[0]
	_, simple := stmt.Cmd.(*syntax.CallExpr)
	return simple && !stmt.Background && !stmt.Negated
}

// Complete tells whether text is a whole command, or needs another line.
func Complete(text string) bool {
	line := strings.TrimSuffix(text, "\n")
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(line+"\n"), "")
	if err != nil {
		return !syntax.IsIncomplete(err)
	}
	continued := (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			if isHereDocument(node) && !node.ClosePos.IsValid() {
				return false
			}
		case *syntax.Comment:
			continued = continued && int(node.End().Offset()) < len(line)
		}
	}
	return !continued
}

// Commands returns the names that the script calls in the shell itself, with ""
// for any other command there. An exec that only redirects is "exec>".
func (s *Script) Commands() (names []string) {
	for _, line := range s.Lines {
		for _, stmt := range line.Stmts {
			syntax.Walk(stmt, func(node syntax.Node) bool {
				switch node := node.(type) {
				case *syntax.CallExpr:
					if name := nameOf(node); name == "exec" && len(node.Args) == 1 {
						names = append(names, "exec>")
					} else {
						names = append(names, name)
					}
				case *syntax.DeclClause, *syntax.FuncDecl, *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
					names = append(names, "")
					return false
				}
				if forks(node) {
					names = append(names, "")
				}
				return !forks(node)
			})
		}
	}
	return names
}
