// Tells a refusal that a feature returns as its value from an answer that is a success.
const BEGINS_AS_AN_ERROR = /^\s*(?:❌|\[?(?:error|failed|failure)\]?\s*[:：]|\[error\]|(?:错误|失败|出错了?)\s*[:：])/i

/** Whether a value, or the JSON in a text, says that the call failed. @param {Untyped} value @returns {boolean} */
export function saysItFailed(value) {
  if (typeof value === 'string') return BEGINS_AS_AN_ERROR.test(value) || saysItFailed(objectIn(value))
  if (!value || typeof value !== 'object') return false
  const { ok, success, isError, status, error } = value
  if (ok === true || success === true) return false
  return ok === false || success === false || isError === true || ['error', 'failed'].includes(status) || isSet(error)
}

const isSet = (/** @type {unknown} */ error) =>
  typeof error === 'object' ? Object.keys(error ?? {}).length > 0 : typeof error !== 'number' && Boolean(error)

/** @param {string} text @returns {Untyped} */
export function objectIn(text) {
  try {
    const data = JSON.parse(text)
    return typeof data === 'object' ? data : undefined
  } catch {
    return undefined
  }
}
