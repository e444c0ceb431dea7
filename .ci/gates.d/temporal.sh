# A real Temporal server and two workers, one of them killed in mid-task

need go
conda_env temporal temporalio-cli
start_postgres
port=$(free_port) http_port=$(free_port) metrics_port=$(free_port)
serve temporal "http://127.0.0.1:$http_port/api/v1/namespaces/default" "$cache/temporal/bin/temporal" server start-dev \
	--headless --ip 127.0.0.1 --port "$port" --http-port "$http_port" --metrics-port "$metrics_port" --log-level error

cd session/temporal
go build -o "$scratch/worker" ./worker
DATABASE_URL=$postgres_url JINN_TEST_TEMPORAL=127.0.0.1:$port JINN_TEST_WORKER=$scratch/worker go test -tags gate -count=1 .
