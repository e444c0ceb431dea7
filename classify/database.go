package classify

import (
	"regexp"
	"slices"
	"strings"
)

var (
	destroyingSQL = regexp.MustCompile(`(?i)\b(drop\s+(table|database|schema|index|view|materialized|user|role|column|` +
		`keyspace|owned|type|function|trigger|sequence|extension)|truncate\s+["\w]|delete\s+(\w+\s+)?from|alter\s+table\s[^;]*\bdrop\s)|` +
		`\.(drop\w*|delete(Many|One)|remove|shutdownServer)\s*\(`)
	updateSQL    = regexp.MustCompile(`(?i)\bupdate\s+\S+\s+set\s[^;]*`)
	shellFromSQL = regexp.MustCompile(`(?m)^\s*(?:\.shell|\.system|\\!|system)\s+(.*)`)
)

func databases() table {
	return table{
		"sqlite3 sqlite duckdb psql pgcli mysql mariadb mongo mongosh cqlsh clickhouse clickhouse-client sqlcmd bq cockroach": sqlClient,

		"redis-cli valkey-cli": redis,
		"dropdb dropuser":      always(Dangerous, deletesData),
		"pg_isready":           reads,
		"pg_restore":           destroysWith("-c --clean"),
		"mongorestore":         destroysWith("--drop"),
		"pg_dump mysqldump":    always(Caution, "copies a database"),
		"mysqladmin":           tool{reads: "status|ping|version|processlist", destroys: "drop|shutdown"}.program(),
		"prisma":               prisma(),
		"flyway liquibase alembic dbmate goose migrate sqlx diesel etcdctl kafka-topics kafka-topics.sh": func(c *call) {
			c.dangerIf(anyMatches(c.args, "clean drop drop-all dropAll reset downgrade down del --delete"), deletesData)
		},
	}
}

func prisma() program {
	return tool{destroys: "migrate reset", special: table{"db push": destroysWith("--force-reset --accept-data-loss")}}.program()
}

// sqlClient is never safe: a query that looks like a read can call a function.
func sqlClient(c *call) {
	c.caution("can change a database")
	c.files = nil
	for _, arg := range slices.Concat(c.args, []string{c.w.stdin}) {
		if isOption(arg) && arg[1] != '-' {
			arg = arg[2:]
		}
		if !strings.Contains(arg, " ") {
			c.files = append(c.files, arg)
		}
		rateSQL(c, arg)
		for _, m := range shellFromSQL.FindAllStringSubmatch(arg, -1) {
			c.w.script(m[1])
		}
	}
	c.dangerIf(c.name == "bq" && slices.Contains(c.args, "rm"), deletesData)
}

func rateSQL(c *call, text string) {
	if !c.w.spend(len(text)) {
		return
	}
	if found := destroyingSQL.FindString(text); found != "" {
		c.danger("is given a statement that deletes data: " + show(found))
	}
	for _, update := range updateSQL.FindAllString(text, -1) {
		c.dangerIf(!containsFold(update, "where"), "is given an UPDATE of every row")
	}
}

func redis(c *call) {
	c.files = nil
	p := leadingOptions(c.args, "-h -p -a -n -u -s --user --pass --pattern")
	command := strings.ToLower(p.first())
	const destroys = "flushall flushdb del unlink shutdown"
	if c.w.spend(len(c.w.stdin)) && anyMatches(strings.Fields(strings.ToLower(c.w.stdin)), destroys) || in(command, destroys) {
		c.danger(deletesData)
	}
	const looks = "ping get mget keys scan info dbsize ttl type exists hget hgetall hkeys llen lrange smembers scard zrange"
	c.safeUnless(!in(command, looks) || p.has("--rdb --eval --pipe"), "can change a database")
}
