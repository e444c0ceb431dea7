package session

import (
	"context"

	"github.com/jinn/jinn/provider"
)

// FoldRequests derives, from the log alone, the request behind each reply.
func (s *Session) FoldRequests(ctx context.Context) (requests []provider.Request, _ error) {
	st := &state{}
	for e, err := range s.Events(ctx, 0) {
		if err != nil {
			return nil, err
		}
		if _, replied := e.Data.(*ModelReplied); replied {
			requests = append(requests, *st.request(s.id))
		}
		st.fold(e)
	}
	return requests, nil
}
