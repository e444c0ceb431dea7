# Headless Chromium starts, steers and approves a session on the example service
#
# Set SCREENSHOT=docs/service.png to renew the picture in the manual.

need go
apt_install chromium:chromium
npm_env browser playwright-core@1.66.1
go build -o "$scratch/service" ./examples/service
port=$(free_port)
serve service "http://127.0.0.1:$port/" "$scratch/service" -scripted -port "$port" -data "$scratch/data"
run_node browser examples/service/testdata/browser.mjs "$(command -v chromium)" \
	"http://127.0.0.1:$port/#$(<"$scratch/data/tenants/optics/token")" "${SCREENSHOT:-$scratch/page.png}"
[[ ! -e $scratch/data/tenants/optics/work/scratch ]] || fail "the approved call did not run"
