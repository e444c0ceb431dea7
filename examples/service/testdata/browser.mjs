// Starts a session in headless Chromium, steers it, and approves a call.
import assert from 'node:assert/strict'
import { chromium } from 'playwright-core'

const [executablePath, link, screenshot] = process.argv.slice(2)
const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'] })
const page = await browser.newPage({ viewport: { width: 1360, height: 860 } })
const errors = []
page.on('pageerror', error => errors.push(error.message))
page.on('console', message => message.type() === 'error' && errors.push(message.text()))
await page.goto(link)

await page.fill('#task', 'The mean absorbance comes out too low. Fix it, then tidy up.')
await page.fill('#check', 'sh test.sh')
await page.click('#start button')
await page.waitForSelector('#approval:visible')
await page.waitForSelector('.added:has-text("(NR - 1)")')

const note = 'Note for the log: all values before <b>today</b> were 25% too low.'
await page.fill('#message', note)
await page.press('#message', 'Enter')
await page.waitForSelector('.added:has-text("<b>today</b>")')
await page.waitForSelector('#evidence :text("NOTES.md")')
await page.waitForSelector('#approval:visible')
assert.equal(await page.locator('#timeline b:text("today")').count(), 0, 'text became markup')
await page.screenshot({ path: screenshot })

await page.click('#allow')
await page.waitForSelector('#status :text("completed, verified")')
await page.waitForSelector('#evidence li:has-text("scratch/old.txt"):has-text("deleted")')

// The whole timeline comes back from the log.
await page.reload()
await page.click('#sessions button')
await page.waitForSelector('#timeline :text("divided by the number of lines")')
assert.deepEqual(errors, [])
await browser.close()
console.log('ok: started, steered and approved in the browser')
