package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

// scripted returns a session in an empty workspace, whose model plays steps.
func scripted(steps ...providertest.Step) (s *session.Session, cleanUp func()) {
	root, err := os.MkdirTemp("", "jinn-example-")
	if err != nil {
		log.Fatal(err)
	}
	if err := os.Mkdir(root+"/work", 0o755); err != nil {
		log.Fatal(err)
	}
	rt, err := jinn.New(jinn.WithWorkspace(root+"/work"), jinn.WithStateDir(root+"/state"), jinn.WithProvider(providertest.New(steps...)))
	if err != nil {
		log.Fatal(err)
	}
	if s, err = rt.NewSession(context.Background()); err != nil {
		log.Fatal(err)
	}
	return s, func() { _, _ = rt.Close(), os.RemoveAll(root) }
}

// A claim with no evidence pauses the goal, and the next Resume still owes it.
func ExampleSession_Resume() {
	s, cleanUp := scripted(
		providertest.Say("I wrote it."), providertest.Say("I really did."),
		providertest.Call("write_file", tools.WriteFileArgs{Path: "NOTES.md", Content: "# Notes\n"}), providertest.Say("Now I have."),
	)
	defer cleanUp()
	ctx := context.Background()

	out, err := s.Resume(ctx, session.Request{Text: "Write NOTES.md.", Require: []session.Check{session.FileExists("NOTES.md")}})
	fmt.Println(out.GoalStatus, errors.Is(err, session.ErrMissingEvidence))

	out, err = s.Resume(ctx, session.Request{})
	fmt.Println(out.GoalStatus, err, out.Evidence.Files[0].Path)
	// Output:
	// paused true
	// completed <nil> NOTES.md
}

func ExampleSession_Queue() {
	s, cleanUp := scripted(providertest.Say("Hello."), providertest.Say("Goodbye."))
	defer cleanUp()
	ctx := context.Background()

	err := s.Queue(ctx, session.Message{Text: "Then say goodbye.", AfterFinish: true})
	fmt.Println(err)
	out, err := s.Resume(ctx, session.Request{Text: "Say hello."})
	fmt.Println(out.GoalRevision, out.Text, err)
	// Output:
	// <nil>
	// 2 Goodbye. <nil>
}

func ExampleSession_Watch() {
	s, cleanUp := scripted(providertest.Call("list_dir", nil), providertest.Say("Nothing."))
	defer cleanUp()
	ctx := context.Background()

	go func() { _, _ = s.Resume(ctx, session.Request{Text: "What is here?"}) }()
	for e, err := range s.Watch(ctx, 0) {
		if err != nil {
			fmt.Println(err)
		}
		switch data := e.Data.(type) {
		case *session.ToolStarted:
			fmt.Println("calling", data.Call.Tool)
		case *session.Stopped:
			fmt.Println(data.Status, data.Text)
			return
		}
	}
	// Output:
	// calling list_dir
	// completed Nothing.
}

func ExampleAnswerOf() {
	s, cleanUp := scripted(providertest.Say(`{"files":0}`))
	defer cleanUp()

	type count struct {
		Files int `json:"files"`
	}
	var answer count
	out, err := s.Resume(context.Background(), session.Request{Text: "How many files are here?", Answer: session.AnswerOf[count]()})
	if err == nil {
		err = json.Unmarshal(out.Answer, &answer)
	}
	fmt.Printf("%+v %v\n", answer, err)
	// Output: {Files:0} <nil>
}
