// Edits a file through "jinn mcp" with the official TypeScript SDK's client.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'

const [command, cwd, config] = process.argv.slice(2)
writeFileSync(`${cwd}/a.txt`, 'one\r\ntwo\r\n')

const client = new Client({ name: 'gate', version: '1' })
await client.connect(new StdioClientTransport({ command, args: ['mcp'], cwd, env: { PATH: process.env.PATH, JINN_CONFIG_DIR: config } }))

const { tools } = await client.listTools()
assert.equal(tools.find(t => t.name === 'read_file').annotations.readOnlyHint, true)
assert.equal(tools.find(t => t.name === 'edit_file').annotations.destructiveHint, true)

const edited = await client.callTool({ name: 'edit_file', arguments: { path: 'a.txt', old_text: 'two', new_text: '2' } })
assert.ok(!edited.isError, JSON.stringify(edited))
assert.equal(readFileSync(`${cwd}/a.txt`, 'utf8'), 'one\r\n2\r\n')

const forced = await client.callTool({ name: 'run_shell', arguments: { command: 'rm a.txt', force: true } })
assert.ok(forced.isError && readFileSync(`${cwd}/a.txt`).length > 0)

await client.close()
console.log('ok: the TypeScript client edits a file, and cannot force')
