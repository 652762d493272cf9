// Preloaded into npm, to print the Retry-After of one address, which no installer shows.
require('./inside_npm.cjs')((fromNpm, options) =>
  fromNpm('npm-registry-fetch')(process.env.FAILED_ADDRESS, options).then(
    () => '',
    (error) => String(error.headers?.['retry-after'] ?? ''),
  ),
)
