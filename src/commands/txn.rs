use super::params::{
    BASE, CONDITIONS, DEADLINE, EDITS, EXPIRY_IF_NEW, FETCH, FETCH_AROUND, FOR, IF_CHANGED,
    NUMKEYS, PATCH, PAYLOAD, PICK_OR_WAS, WITNESS,
};
use crate::server::{Access, Command, Ctx, Keys, Param, Purpose, ServerString, Spec, Stat, work};
use model::decide::txn::{self, Conclusion, Counter, KeyState, TxnDecision};
use model::entry::frame::KeyValue;
use model::error::{Error, Result};
use model::request::parser::Parser;
use model::request::txn::TxnStep;

const STEP: Param = Param::one_of(
    c"step",
    &[
        Param::block(c"check", &[WITNESS, CONDITIONS, FETCH]).after(c"CHECK"),
        Param::block(
            c"cas",
            &[WITNESS, PAYLOAD, BASE, CONDITIONS, IF_CHANGED, EXPIRY_IF_NEW, FETCH_AROUND],
        )
        .after(c"CAS"),
        Param::block(
            c"patch",
            &[WITNESS, PATCH, CONDITIONS, IF_CHANGED, EXPIRY_IF_NEW, FETCH_AROUND],
        )
        .after(c"PATCH"),
        Param::block(
            c"edit",
            &[WITNESS, FOR, EDITS, CONDITIONS, IF_CHANGED, EXPIRY_IF_NEW, FETCH_AROUND],
        )
        .after(c"EDIT"),
        Param::block(c"renew", &[WITNESS, DEADLINE, CONDITIONS, FETCH]).after(c"RENEW"),
        Param::block(c"del", &[WITNESS, CONDITIONS, FETCH_AROUND]).after(c"DEL"),
        Param::string(c"value").after(c"INDEX"),
        Param::block(c"count", &[Param::string(c"field"), INTO]).after(c"COUNT"),
        Param::block(
            c"log",
            &[
                MAXLEN,
                MAXBYTES,
                NEW,
                CHANGES,
                OLD,
                PICK_OR_WAS.repeated().optional(),
                FIELDS.optional(),
            ],
        )
        .after(c"LOG"),
        Param::block(c"emit", &[MAXLEN, MAXBYTES, FIELDS]).after(c"EMIT"),
        Param::block(c"once", &[Param::integer(c"ms"), IDENTITY]).after(c"ONCE"),
    ],
);

const INTO: Param = Param::string(c"pointer").after(c"INTO").optional().repeated();

const MAXLEN: Param = Param::block(
    c"trim",
    &[Param::keyword(c"approximately", c"~").optional(), Param::integer(c"length")],
)
.after(c"MAXLEN")
.optional();

const MAXBYTES: Param = Param::integer(c"bytes").after(c"MAXBYTES").optional();

const IDENTITY: Param = Param::one_of(
    c"identity",
    &[
        Param::string(c"operation").after(c"AS"),
        Param::block(c"call", &[Param::integer(c"number"), Param::integer(c"deadline-ms")])
            .after(c"CALL"),
    ],
)
.optional();

const NEW: Param = Param::keyword(c"new", c"NEW").optional();

const CHANGES: Param = Param::keyword(c"changes", c"CHANGES").optional();

const OLD: Param = Param::keyword(c"old", c"OLD").optional();

const FIELDS: Param = Param::block(c"field", &[Param::string(c"name"), Param::string(c"value")])
    .after(c"FIELD")
    .repeated();

pub struct TxnCommand;

impl Command for TxnCommand {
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
        params: &[NUMKEYS, Param::KEY.repeated(), STEP.repeated()],
    };

    fn run(ctx: &mut Ctx, args: &[ServerString]) -> Result<()> {
        let work = work();
        let now_ms = ctx.now_ms();
        let (names, steps) = Parser::new(args, now_ms, &work).txn()?;
        ctx.require_local(names)?;
        for (index, (name, step)) in names.iter().zip(&steps).enumerate() {
            if matches!(step, TxnStep::Log(_) | TxnStep::Emit(_)) {
                ctx.require_xadd(name).map_err(|error| error.in_step(index))?;
            }
        }
        let (reading, keys) = read(ctx, names, &steps)?;
        if let (Some(TxnStep::Call(call)), Some((session, key))) =
            (steps.last(), names.last().zip(keys.last()))
            && matches!(key.stored, KeyValue::Missing)
            && reading.has_served(session, call.number)
        {
            return Err(Error::TooLate);
        }
        let decision = reading.decide(now_ms, &work, |env| txn::decide(&steps, &keys, env))?;
        let (call, TxnDecision { conclusion, decisions }) =
            (names.last().zip(decision.call()), decision);
        let staged = reading.stage(decisions, keys.iter().map(|key| key.stored))?;
        let committed = ctx.commit(names, staged, &work);
        if let Some((session, call)) = call {
            ctx.end_call(session, call, committed.as_ref().err())?;
        }
        let outcomes = committed?;
        let status = match conclusion {
            Conclusion::Applied => "OK",
            Conclusion::Replayed => {
                Stat::Replays.add(1);
                "OK"
            }
            Conclusion::Refused => {
                // A call's own status tells of no conflict between writers.
                let counted = outcomes
                    .iter()
                    .zip(&steps)
                    .filter(|(_, step)| !matches!(step, TxnStep::Call(_)));
                counted.for_each(|(outcome, _)| Stat::count_refusal(outcome.status));
                "REFUSED"
            }
            Conclusion::Failed(error) => return Err(error),
        };
        ctx.reply_array(1 + outcomes.len());
        ctx.reply_bytes(status.as_bytes());
        // Each outcome is freed once the server has its copy.
        outcomes.into_iter().for_each(|outcome| ctx.reply_outcome(&outcome));
        Ok(())
    }
}

fn read<'c>(
    ctx: &'c mut Ctx,
    names: &'c [ServerString],
    steps: &[TxnStep<'_>],
) -> Result<(&'c Ctx, Vec<KeyState<'c>>)> {
    let (ctx, keys) = ctx.open_all(names, Purpose::Write, |index, key| {
        let step = steps.get(index);
        let needs_deadline =
            index == 0 || matches!(step, Some(TxnStep::Once(_) | TxnStep::Call(_)));
        let counter = match step {
            Some(TxnStep::Count(field, _)) => key.counter(field),
            _ => Counter::Unset,
        };
        (needs_deadline.then(|| key.deadline()).flatten(), counter)
    })?;
    let states = names.iter().zip(keys).map(|(name, (stored, (deadline, counter)))| KeyState {
        name: name.as_ref(),
        stored,
        deadline,
        counter,
    });
    Ok((ctx, states.collect()))
}
