// Preloaded into npm, to print the Retry-After of one address, which no installer shows.
const { insideNpm, requestOptions } = require('./inside_npm.cjs')

insideNpm((fromNpm, config) =>
  fromNpm('npm-registry-fetch')(process.env.FAILED_ADDRESS, requestOptions(config)).then(
    () => '',
    (error) => String(error.headers?.['retry-after'] ?? ''),
  ),
)
