package postgres_test

import (
	"context"
	"log"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/session/postgres"
)

func ExampleOpen() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, "postgres://localhost/jinn")
	if err != nil {
		log.Fatal(err)
	}
	store, err := postgres.Open(ctx, pool, postgres.Config{})
	if err != nil {
		log.Fatal(err)
	}
	rt, err := jinn.New(jinn.WithWorkspace("/srv/lab"), jinn.WithStore(store))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	defer rt.Close()
}
