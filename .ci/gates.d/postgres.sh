# The Postgres store on a real server: conformance, a race, fencing, a restart

start_postgres
JINN_TEST_POSTGRES=$postgres_url JINN_TEST_POSTGRES_RESTART=$postgres_restart go test -tags gate -count=1 ./session/postgres
