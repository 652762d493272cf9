// The types that the JavaScript in verify/ shares. Only the type checker reads this file.

// biome-ignore lint/suspicious/noExplicitAny: dsh's objects differ between releases, and have no types here.
type Untyped = any

/** JavaScript can throw any value. */
type Thrown = Untyped

declare namespace NodeJS {
  interface Process {
    /** This is set in the host's single-file build. */
    pkg?: object
  }
}

interface Window {
  __ModuleLoader__: Untyped
  __REACT_DEVTOOLS_GLOBAL_HOOK__: Untyped
  dshInstallcheck: Untyped
}

/** What preload.cjs hands to the probe. */
interface Preloaded {
  session: import('node:inspector').Session
  /** The errors that were thrown before the probe replaced `onThrow`. */
  thrown: { description?: string; className?: string }[]
  onThrow: (error: Preloaded['thrown'][0]) => void
  /** What the plugin's code has touched. run/probe/touches.cjs has its class. */
  touches: Untyped
}

declare var dshInstallcheckServices: Untyped
declare var dshInstallcheckProbe: boolean | undefined
declare var dshInstallcheckPreloaded: Preloaded | undefined
declare var dshInstallcheckBreakRow: (() => Promise<void>) | undefined

// The specimens import packages of the host, and a file that is copied beside them when they are packed.
declare module 'react'
declare module '@deepseek-ai/*'
declare module '*/features.js'

// The specimen of the scan uses this name, which nothing defines.
declare var installcheckUndefined: () => void
