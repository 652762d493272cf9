// These are apart from host.d.ts, because they would bring the whole probe into tsconfig.typed.json.

type RunningProbe = import('../../verify/dsh_installcheck/run/probe/probe.mjs').RunningProbe

/** A function that a part of the probe exports. It gets its orders from Python, and returns fields for the report. */
type ProbeStep = (orders: Untyped, probe: RunningProbe) => object
