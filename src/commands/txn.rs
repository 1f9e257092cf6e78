use super::params::{EXPIRY, GET, PATCH, PAYLOAD, WITNESS};
use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec, Stat};
use model::decide::decision::Outcome;
use model::decide::txn::{self, Counter, KeyState, TxnDecision};
use model::error::{Error, Result};
use model::request::txn::TxnStep;

const STEP: Param = Param::one_of(
    c"step",
    &[
        Param::block(c"check", &[WITNESS, GET]).after(c"CHECK"),
        Param::block(c"cas", &[WITNESS, PAYLOAD, EXPIRY, GET]).after(c"CAS"),
        Param::block(c"patch", &[WITNESS, PATCH, EXPIRY, GET]).after(c"PATCH"),
        Param::block(c"del", &[WITNESS, GET]).after(c"DEL"),
        Param::string(c"value").after(c"INDEX"),
        Param::block(c"count", &[Param::string(c"field"), INTO]).after(c"COUNT"),
        Param::integer(c"ms").after(c"ONCE"),
    ],
);

const INTO: Param = Param::string(c"pointer").after(c"INTO").optional().repeated();

pub struct Txn;

impl Command for Txn {
    const SPEC: Spec = Spec {
        name: c"vstate.txn",
        summary: c"Carries out one step per key: all of them, or none.",
        complexity: c"O(N) in the number of keys and the size of the payloads",
        since: c"0.1.0",
        arity: -5,
        flags: c"write deny-oom",
        acl_categories: c"write string slow",
        keys: Keys::Counted,
        access: Access::ReadWrite,
        params: &[Param::integer(c"numkeys"), Param::KEY.repeated(), STEP.repeated()],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let now_ms = ctx.now_ms();
        let (names, steps) = model::request::txn::parse(args, now_ms)?;
        ctx.require_local(names)?;
        match decide(ctx, names, &steps, now_ms)? {
            TxnDecision::Commit(decisions) => {
                let writes = names
                    .iter()
                    .zip(&decisions)
                    .filter_map(|(name, decision)| Some((name, decision.write.as_ref()?)));
                ctx.commit(&writes.collect::<Vec<_>>())?;
                reply(ctx, "OK", decisions.iter().map(|decision| &decision.outcome));
            }
            TxnDecision::Refuse(outcomes) => {
                outcomes.iter().for_each(|outcome| Stat::count_refusal(outcome.status));
                reply(ctx, "REFUSED", outcomes.iter());
            }
            TxnDecision::Replay { outcomes, step, receipt, expiry } => {
                // Otherwise the server's `WAIT` on this connection would have no write to wait for.
                ctx.propagate_set(names.get(step).ok_or(Error::Internal)?, &receipt, expiry)?;
                Stat::Replays.add(1);
                reply(ctx, "OK", outcomes.iter());
            }
        }
        Ok(())
    }
}

fn decide<'a>(
    ctx: &Ctx,
    names: &[ServerString],
    steps: &[TxnStep<'a>],
    now_ms: i64,
) -> Result<TxnDecision<'a>> {
    let keys: Vec<_> = names.iter().map(|name| ctx.open(name, Purpose::Write)).collect();
    let found = keys.iter().zip(steps).map(|(key, step)| KeyState {
        stored: key.stored(),
        deadline: key.deadline(),
        counter: match step {
            TxnStep::Count(field, _) => key.counter(field),
            _ => Counter::Unset,
        },
    });
    let found: Vec<_> = found.collect();
    ctx.decide(now_ms, |env| txn::decide(steps, &found, env))
}

fn reply<'o>(ctx: &Ctx, status: &str, outcomes: impl ExactSizeIterator<Item = &'o Outcome>) {
    ctx.reply_array(1 + outcomes.len());
    ctx.reply_bytes(status.as_bytes());
    outcomes.for_each(|outcome| ctx.reply_outcome(outcome));
}
