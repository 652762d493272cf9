// Finds plugins' references to the host without running them. Each input line is a task, and gets one line of JSON.
import { createInterface } from 'node:readline'
import { setFlagsFromString } from 'node:v8'
import { isMainThread, parentPort, Worker } from 'node:worker_threads'

// The parser and its scopes recurse, and only a worker's stack can be made large on every platform.
const resourceLimits = { stackSizeMb: 128, maxOldGenerationSizeMb: 4096, maxYoungGenerationSizeMb: 32 }
const SECONDS = 300

if (isMainThread) {
  // By default, V8 lets a large heap grow to several times what is in use before it collects the garbage.
  setFlagsFromString('--heap-growing-percent=20')
  let worker
  let deadline
  const answer = (json) => {
    clearTimeout(deadline)
    process.stdout.write(`${json}\n`)
  }
  const giveUp = (reason) => {
    worker.removeAllListeners('message').terminate()
    worker = undefined
    answer(JSON.stringify({ unread: { 'the code': reason } }))
  }
  const onError = (error) => {
    if (error.code === 'ERR_WORKER_OUT_OF_MEMORY') giveUp('reading it needs more than 4 GiB of memory')
    else giveUp(`this tool failed on it: ${error}`)
  }
  const tasks = createInterface({ input: process.stdin }).on('close', () => process.exit())
  const start = () =>
    new Worker(new URL(import.meta.url), { resourceLimits }).on('message', answer).on('error', onError)
  worker = start()
  tasks.on('line', (task) => {
    worker ??= start()
    deadline = setTimeout(giveUp, SECONDS * 1000, `reading it took more than ${SECONDS} s`)
    worker.postMessage(task)
  })
} else {
  const { placeFrames, readPlugin } = await import('./reading.mjs')
  const perform = (task) => (task.frames ? placeFrames(task) : readPlugin(task))
  parentPort?.on('message', (task) => parentPort?.postMessage(JSON.stringify(perform(JSON.parse(task)))))
}
