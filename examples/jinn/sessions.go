package main

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/session"
)

func (c *cli) sessions(ctx context.Context, args []string) error {
	words, err := parse(c.flags("sessions"), args)
	if err != nil {
		return err
	}
	rt, err := open()
	if err != nil {
		return err
	}
	defer rt.Close()
	if len(words) == 0 || len(words) == 1 && words[0] == "list" {
		return c.list(ctx, rt)
	}
	if len(words) != 2 || words[0] != "show" && words[0] != "repair" {
		return errors.New("use sessions list, sessions show ID or sessions repair ID")
	}
	s, err := rt.Session(ctx, words[1])
	if err == nil && words[0] == "repair" {
		err = s.Repair(ctx)
	}
	if err != nil {
		return err
	}
	return c.show(ctx, s)
}

func (c *cli) list(ctx context.Context, rt *jinn.Runtime) error {
	infos := []session.Info{}
	for info, err := range rt.Sessions(ctx) {
		if err != nil {
			return err
		}
		infos = append(infos, info)
	}
	if c.json {
		c.print(struct {
			OK       bool           `json:"ok"`
			Sessions []session.Info `json:"sessions"`
		}{true, infos})
		return nil
	}
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tREVISION\tSTATUS\tREASON\tUPDATED")
	for _, info := range infos {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", info.ID, info.Revision, info.Status, info.Reason, info.Updated.Local().Format(time.DateTime))
	}
	return table.Flush()
}

func (c *cli) show(ctx context.Context, s *session.Session) error {
	r, err := s.Report(ctx)
	if err != nil {
		return err
	}
	if c.json {
		c.print(struct {
			OK        bool   `json:"ok"`
			SessionID string `json:"sessionId"`
			session.Report
		}{true, r.ID, r})
		return nil
	}
	text := fmt.Sprintf("session:  %s\nstored:   %s\ngoal:     %s\nrevision: %d\nstatus:   %s %s\nprovider: %s %s\nused:     %d steps, %d tokens\nresult:   %s\n",
		r.ID, r.Location, r.Goal.CurrentPreview, r.Revision, r.Status, r.Reason, r.Provider, r.Model, r.Steps, r.Usage.Total(), r.Result)
	fmt.Fprint(c.stdout, demo.Printable(text))
	return nil
}
