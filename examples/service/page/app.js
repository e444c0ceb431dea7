// All text from a model or a file goes into the page as text nodes, never as markup.
if (location.hash) {
  sessionStorage.token = location.hash.slice(1)
  history.replaceState(null, '', location.pathname)
}
const headers = { Authorization: `Bearer ${sessionStorage.token}` }
const $ = id => document.getElementById(id)

function el(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className })
  node.append(...children)
  return node
}
const badge = (kind, text = kind) => el('span', `badge ${kind}`, text.replaceAll('_', ' '))

async function api(path, body) {
  const response = await fetch(`/api/sessions${path}`, { headers, method: body ? 'POST' : 'GET', body: JSON.stringify(body) })
  const value = await response.json()
  if (!response.ok) throw new Error(value.result)
  return value
}

// attempt makes an event handler that shows its failure.
const attempt = action => async event => {
  event?.preventDefault()
  try {
    await action()
    $('error').hidden = true
  } catch (error) {
    Object.assign($('error'), { hidden: false, textContent: error.message })
  }
}

let current, watching, listed

function statusOf(r) {
  if (r.goalStatus === 'completed') return badge('completed', r.verified ? 'completed, verified' : 'completed, not verified')
  return badge(r.goalStatus ?? 'paused', r.reason ?? 'working')
}

async function refresh() {
  const { tenant, sessions } = await api('')
  const snapshot = JSON.stringify([current?.id, sessions])
  if (snapshot === listed) return
  listed = snapshot
  $('tenant').textContent = `· ${tenant}`
  $('sessions').replaceChildren(...sessions.map(r => {
    const button = el('button', '', r.goal.currentPreview, statusOf(r))
    Object.assign(button, { ariaCurrent: r.id === current?.id, onclick: attempt(() => select(r)) })
    return el('li', '', button)
  }))
  const report = sessions.find(r => r.id === current?.id)
  if (report && report.seq >= current.seq) showReport(current = report)
}

function showReport(r) {
  $('title').textContent = r.goal.currentPreview
  $('status').replaceChildren(statusOf(r))
  $('pause').hidden = r.goalStatus !== 'active'
  $('resume').hidden = ['active', 'completed'].includes(r.goalStatus) || !!r.pending
  $('steer').hidden = false
  $('approval').hidden = !r.pending
  if (r.pending) {
    const { tool, args, reason } = r.pending.call
    $('reason').textContent = reason
    $('call').textContent = tool === 'run_shell' ? `${args.cwd ?? ''}$ ${args.command}` : `${tool} ${JSON.stringify(args)}`
  }
  const { files = [], commands = [], recorded = [] } = r.evidence ?? {}
  const section = (title, rows) => rows.length ? [el('h3', '', title), el('ul', '', ...rows.map(cells => el('li', '', ...cells)))] : []
  $('evidence').replaceChildren(
    ...section('Files changed', files.map(f => [el('code', '', f.path), el('code', 'dim', f.after?.slice(0, 8) ?? 'deleted')])),
    ...section('Commands', commands.map(c => [el('code', '', c.command), c.stale && c.outcome === 'passed' ? badge('stale') : badge(c.outcome)])),
    ...section('On record', recorded.map(e => [el('span', '', e.summary), el('code', 'dim', e.kind)])),
    ...section('Model', [[el('span', '', r.provider), el('span', 'dim', `${r.steps} steps, ${Object.values(r.usage).reduce((a, b) => a + b)} tokens`)]]))
  scrollToEnd()
}

let following = true
$('timeline').onscroll = ({ target: t }) => { following = t.scrollHeight - t.scrollTop - t.clientHeight < 120 }
const scrollToEnd = () => { if (following) $('timeline').scrollTop = $('timeline').scrollHeight }

function subjectOf(args) {
  try {
    const a = JSON.parse(args)
    return String(a.command ?? a.path ?? a.pattern ?? args)
  } catch {
    return args
  }
}

function showResult(card, { result, command }) {
  const diff = result.meta?.diff
  const lines = diff ? diff.slice(diff.indexOf('\n@@') + 1) : [result.error, result.result].filter(Boolean).join('\n')
  const kinds = diff ? { '+': 'added', '-': 'removed', '@': 'dim' } : {}
  card.append(el('pre', '', ...lines.trimEnd().split('\n').map(line => el('div', kinds[line[0]] ?? '', line))))
  card.querySelector('.badge').replaceWith(command ? badge(command.outcome) : result.ok ? badge('passed', 'done') : badge(result.error_code === 'not_run' ? 'stale' : 'failed', result.error_code))
  card.open = !!diff || command?.outcome === 'failed'
}

function timeline() {
  const cards = new Map()
  const add = (className, ...children) => $('timeline').appendChild(el('li', className, ...children))
  let draft
  const views = {
    requested: e => e.text && !e.followUp && add('user', e.text),
    delivered: e => e.text && add('user', e.text),
    text_delta: e => (draft ??= add('dim')).append(e.text),
    model_failed: e => add('note', `${e.provider.name} failed: ${e.message}`),
    model_replied: ({ message }) => {
      if (message.text && message.calls) add('', message.text)
      for (const call of message.calls ?? []) {
        cards.set(call.id, el('details', '', el('summary', '', el('b', '', call.name), el('code', '', subjectOf(call.args)), badge('active', 'waiting'))))
        add('', cards.get(call.id))
      }
    },
    tool_finished: e => !e.nested && cards.has(e.for) && showResult(cards.get(e.for), e),
    approval_decided: e => add('note', e.allow ? 'You approved the call.' : 'You denied the call.'),
    check_ran: e => add('note', `The runtime checked ${e.check.target} `, badge(e.passed ? 'passed' : 'failed')),
    nudged: e => add('note', e.text),
    handed_off: e => add('note', `Handed from ${e.from.name} to ${e.to.name}: ${e.cause}`),
    stopped: e => e.reason !== 'approval_required' && add(e.status === 'completed' ? '' : 'note', e.text),
  }
  return event => {
    if (event.seq) draft = draft?.remove()
    views[event.type]?.(event.data)
    scrollToEnd()
  }
}

// watch reads the stream with fetch, since EventSource cannot send a token.
async function watch(id, signal) {
  const show = timeline()
  for (let last = 0; !signal.aborted; await new Promise(retry => setTimeout(retry, 1000))) {
    try {
      const response = await fetch(`/api/sessions/${id}/events`, { signal, headers: { ...headers, 'Last-Event-ID': last } })
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader()
      for (let rest = '', chunk; !(chunk = await reader.read()).done && !signal.aborted;) {
        const lines = (rest + chunk.value).split('\n')
        rest = lines.pop()
        const before = last
        for (const event of lines.filter(line => line.startsWith('data: ')).map(line => JSON.parse(line.slice(6)))) {
          last = event.seq ?? last
          show(event)
        }
        if (last > before) await refresh()
      }
    } catch {
      // The service is restarting, or another session was picked.
    }
  }
}

async function select(report) {
  watching?.abort()
  watching = new AbortController()
  following = true
  $('timeline').replaceChildren()
  showReport(current = report)
  watch(report.id, watching.signal)
  await refresh()
}

const post = (action, body) => api(`/${current.id}/${action}`, body).then(refresh)
$('start').onsubmit = attempt(async () => {
  await select(await api('', { text: $('task').value, check: $('check').value }))
  $('start').reset()
})
$('steer').onsubmit = attempt(async () => {
  await post('queue', { text: $('message').value, afterFinish: $('later').checked })
  $('steer').reset()
})
$('pause').onclick = attempt(() => post('queue', { cancel: true }))
$('resume').onclick = attempt(() => post('resume', {}))
$('allow').onclick = attempt(() => post('approve', { call: current.pending.id, allow: true }))
$('deny').onclick = attempt(() => post('approve', { call: current.pending.id, allow: false }))

attempt(refresh)()
setInterval(() => refresh().catch(() => {}), 5000)
