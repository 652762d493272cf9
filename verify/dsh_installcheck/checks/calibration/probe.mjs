/** @type {ProbeStep} */
export function prepare(_orders, probe) {
  probe.calibrates = true
  return {}
}

// Some hosts exit over a row that fails at start-up, and then no other instrument could be tried in the same boot.
// So the broken specimen's row fails when this tells it to.
export async function afterTurns() {
  await globalThis.dshInstallcheckBreakRow?.()
}
