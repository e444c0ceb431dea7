# The real codex and claude programs serve a session, cut off from the network
#
# They see only the system's programs, a scratch home and loopback, so they can
# find no login and reach no service.

packages=(@openai/codex@0.177.4 @anthropic-ai/claude-code@2.1.358)
prefix=$cache/agentcli

need go node npm
apt_install bubblewrap:bwrap
if [[ ! -f $prefix/.specs || $(<"$prefix/.specs") != "${packages[*]}" ]]; then
	npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund "${packages[@]}" || fail "cannot install ${packages[*]}"
	echo "${packages[*]}" >"$prefix/.specs"
fi
# The package's install script would only link to this file.
claude=$(cd "$prefix" && echo node_modules/@anthropic-ai/claude-code-linux-*[0-9]/claude)
go test -c -tags agentcli -o "$scratch/test" ./provider/agentcli

env -i "$(command -v bwrap)" --unshare-all --die-with-parent --clearenv \
	--ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 \
	--proc /proc --dev /dev --tmpfs /tmp --tmpfs /home --chdir /tmp \
	--ro-bind "$prefix" /opt/npm --ro-bind "$(node -p process.execPath)" /opt/bin/node --ro-bind "$scratch/test" /opt/test \
	--setenv PATH /opt/bin:/usr/bin:/bin \
	/opt/test -test.v -test.timeout 5m -test.run '^TestReal' \
	-codex /opt/npm/node_modules/.bin/codex -claude "/opt/npm/$claude"
