export const inject = ['installcheckSpecimen']

export function apply(ctx) {
  if (ctx.installcheckSpecimen.broken) throw new Error("the specimen's row fails")
}
