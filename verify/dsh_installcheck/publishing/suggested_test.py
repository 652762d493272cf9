"""One test for the library, made from a call that worked."""

import json
from collections.abc import Sequence

from dsh_installcheck.bundle.record import Feature

OF_A_TOOL = """test({title}, async () => {{
  const {{ results }} = await dsh.turn({{ calls: [{{ tool: {name}, arguments: {input} }}] }})

  assert.equal(results[0].isError, false, results[0].text)
}})"""
OF_A_ROUTE = """test({title}, async (context) => {{
  if ((await dsh.profile()) === 'headless') return context.skip('This release has no routes here.')
  const {{ status, body }} = await dsh.request({name})

  assert.ok(status < 400, body)
}})"""
OF_A_TURN = """test('a conversation works', async () => {
  const { requests } = await dsh.turn('Hello.')

  assert.ok(JSON.stringify(requests).includes('Hello.'))
})"""


def suggested_test(features: Sequence[Feature]) -> str:
    """An input that names a file of the run, or what another call returned, would not work in a test."""
    for feature in (one for one in features if one.state == "worked" and one.stands_alone):
        names = {"title": json.dumps(f"the {feature.kind} {feature.name} answers"), "name": json.dumps(feature.name)}
        if feature.kind == "tool":
            return OF_A_TOOL.format(**names, input=json.dumps(json.loads(feature.arguments)))
        if feature.kind == "route":
            return OF_A_ROUTE.format(**names)
    return OF_A_TURN
