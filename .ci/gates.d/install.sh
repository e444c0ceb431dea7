# A program in another module installs the library from a local git URL

need go git
module=github.com/jinn/jinn
git clone -q --bare . "$scratch/jinn.git"
commit=$(git rev-parse HEAD)

mkdir "$scratch/host"
cd "$scratch/host"
echo "read through Call" >note.txt
cat >main.go <<GO
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"$module"
	"$module/tools"
)

func main() {
	rt, err := jinn.New(jinn.WithWorkspace("."))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	res, _ := rt.Call(context.Background(), jinn.ToolRequest{Tool: "read_file", Args: tools.ReadFileArgs{Path: "note.txt"}})
	json.NewEncoder(os.Stdout).Encode(res)
}
GO

# The README's steps, with git configured for this gate alone.
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/jinn.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
export GOPRIVATE=$module
go mod init example.com/host
go get "$module@$commit"
go build -o host .
expect "the host reads a file" '.ok and (.result | test("read through Call"))' "$(JINN_CONFIG_DIR=$scratch/config ./host)"
