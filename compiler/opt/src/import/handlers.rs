//! Exception clauses.
//!
//! A `finally` is imported once for each way out of its `try`, so the normal path is plain code that shares nothing
//! with unwinding. A filter is a method of its own, which the unwinder calls during its search. The code that later
//! picks the handler learns the verdicts from the [`Unwinding`].

use std::mem::{self, offset_of};

use pgoc_abi::Unwinding;
use pgoc_ir::{Access, Binary, Block, Catcher, Edge, Handler, Kind, Op, Place, Relation, SlotData, Terminator, Value};
use pgoc_types::il::ClauseKind;
use pgoc_types::{Core, Method, Stub};
use rustc_hash::FxHashMap;

use super::operand::Operand;
use super::{ImportError, Importer, Result};

/// Which copy of a `finally` is being imported, if any.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Context(Option<usize>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct FinallyCopy {
    outer: Context,
    clause: usize,
    /// Where the `leave` was going. `None` while unwinding.
    destination: Option<u32>,
}

#[derive(Default)]
pub struct Handlers {
    copies: Vec<FinallyCopy>,
    /// For a `try` that has been met, by its first clause.
    landings: FxHashMap<(Context, usize), Handler>,
    /// The blocks that offer an `Unwinding`, their parameter, to a clause and then to those around it.
    offers: FxHashMap<(Context, usize), Block>,
    /// Where a `catch` keeps its exception, and a `finally` the `Unwinding` that waits for it.
    kept: FxHashMap<usize, pgoc_ir::Slot>,
    /// When importing a filter: the handler that makes an exception mean "no".
    filter: Option<Handler>,
}

impl Importer<'_> {
    pub fn is_in_filter(&self) -> bool {
        self.flow.handlers.filter.is_some()
    }

    pub fn filter(&mut self, clause: usize) -> Result<()> {
        let ClauseKind::Filter(start) = self.il().clauses[clause].kind else {
            unreachable!("stubs are made for filters")
        };
        let &[shared_locals, exception] = self.body.parameters() else { unreachable!("a filter has two parameters") };
        self.declare_shared_variables(Some(Place::at(shared_locals)))?;

        let (entry, landing) = (self.block, self.body.add_block());
        let catchers = [Catcher::Type(self.universe.core(Core::Object))].into();
        self.flow.handlers.filter = Some(Handler { edge: landing.into(), catchers });
        self.block = landing;
        let no = self.integer(0, Kind::I32);
        self.push(no);
        self.end_filter()?;

        self.block = entry;
        self.push(exception);
        self.blocks_from(start)
    }

    pub fn end_filter(&mut self) -> Result<()> {
        if !self.is_in_filter() {
            return Err(ImportError::Invalid("`endfilter` is outside a filter"));
        }
        let verdict = self.pop_as(Kind::I32)?;
        self.end(Terminator::Return([verdict].into_iter().collect()));
        Ok(())
    }

    /// The clauses that protect an offset, innermost first.
    fn clauses_around(&self, offset: u32) -> impl Iterator<Item = usize> + use<> {
        let clauses = self.il().clauses.iter().enumerate();
        clauses.filter(move |(_, clause)| clause.protected.contains(&offset)).map(|(index, _)| index)
    }

    /// The current context, less the copies of `finally` blocks that the clause lies outside.
    fn context_of(&self, clause: usize) -> Context {
        let clauses = &self.il().clauses;
        let mut context = self.flow.context;
        while let Some(copy) = context.0.map(|index| self.flow.handlers.copies[index])
            && !clauses[copy.clause].handler.contains(&clauses[clause].protected.start)
        {
            context = copy.outer;
        }
        context
    }

    pub fn handler_at(&mut self, offset: u32) -> Result<Option<Handler>> {
        if let Some(handler) = &self.flow.handlers.filter {
            return Ok(Some(handler.clone()));
        }
        let Some(clause) = self.clauses_around(offset).next() else { return Ok(None) };
        let key = (self.context_of(clause), clause);
        if !self.flow.handlers.landings.contains_key(&key) {
            let catchers = self.clauses_around(offset).filter_map(|clause| self.catcher(clause).transpose());
            let catchers = catchers.collect::<Result<_>>()?;
            let landing = self.body.add_block();
            let unwinding = self.body.append(landing, Op::Caught, Some(Kind::I64));
            self.body.blocks[landing].end = Terminator::Jump(Edge::new(self.offer_to(clause)?, [unwinding]));
            self.flow.handlers.landings.insert(key, Handler { edge: landing.into(), catchers });
        }
        Ok(self.flow.handlers.landings.get(&key).cloned())
    }

    fn catcher(&self, clause: usize) -> Result<Option<Catcher>> {
        Ok(match self.il().clauses[clause].kind {
            ClauseKind::Catch(token) => Some(Catcher::Type(self.scope.ty(token)?)),
            ClauseKind::Filter(_) => {
                let code = Method::stub(Stub::Filter(self.method, clause as u32));
                self.flow.shared_locals.map(|slot| Catcher::Filter(code, slot))
            }
            ClauseKind::Finally | ClauseKind::Fault => None,
        })
    }

    fn offer_to(&mut self, clause: usize) -> Result<Block> {
        let context = self.context_of(clause);
        if let Some(&block) = self.flow.handlers.offers.get(&(context, clause)) {
            return Ok(block);
        }
        let block = self.body.add_block();
        let unwinding = self.body.add_parameter(block, Kind::I64);
        self.flow.handlers.offers.insert((context, clause), block);

        let interrupted = (mem::replace(&mut self.block, block), mem::take(&mut self.stack), self.flow.context);
        self.flow.context = context;
        let built = self.build_offer(clause, unwinding);
        (self.block, self.stack, self.flow.context) = interrupted;
        built.map(|()| block)
    }

    fn build_offer(&mut self, clause: usize, unwinding: Value) -> Result<()> {
        let kept = self.kept_by(clause);
        let Some(catcher) = self.catcher(clause)? else {
            self.effect(Op::Store(Access::I64, kept, unwinding));
            return self.enter_finally(clause, None);
        };
        let exception = self.read(Access::I64, Place::at(unwinding).plus(offset_of!(Unwinding, exception) as u32));
        self.effect(Op::Store(Access::I64, kept, exception));
        let condition = match catcher {
            Catcher::Type(ty) => self.value(Op::IsInstance(exception, ty), Kind::I32),
            Catcher::Filter(..) => self.pass_filter(unwinding),
        };
        self.push(Operand::from(exception));
        let (yes, no) = (self.edge_to(self.il().clauses[clause].handler.start)?, self.body.add_block());
        self.end(Terminator::Branch { condition, yes, no: no.into() });
        self.block = no;
        self.pass_on(clause, unwinding)
    }

    /// Whether this is the filter that accepted the exception. Both passes meet filters in the same order.
    fn pass_filter(&mut self, unwinding: Value) -> Value {
        let place = Place::at(unwinding).plus(offset_of!(Unwinding, declining_filters) as u32);
        let declining = self.read(Access::I64, place);
        let remaining = self.binary_constant(Binary::Subtract, declining, 1);
        self.effect(Op::Store(Access::I64, place, remaining));
        self.compare_constant(Relation::Equal.signed(), declining, 0)
    }

    /// Offers an exception to the next clause out, or else goes on unwinding.
    fn pass_on(&mut self, clause: usize, unwinding: Value) -> Result<()> {
        match self.clauses_around(self.il().clauses[clause].protected.start).find(|&outer| outer > clause) {
            Some(outer) => {
                let offer = self.offer_to(outer)?;
                self.end(Terminator::Jump(Edge::new(offer, [unwinding])));
            }
            None => _ = self.body.append(self.block, Op::Resume(unwinding), None),
        }
        Ok(())
    }

    fn kept_by(&mut self, clause: usize) -> Place {
        let slot = *self.flow.handlers.kept.entry(clause).or_insert_with(|| self.body.slots.push(SlotData::plain(8)));
        Place::at(self.value(Op::SlotAddress(slot), Kind::I64))
    }

    fn enter_finally(&mut self, clause: usize, destination: Option<u32>) -> Result<()> {
        let copy = FinallyCopy { outer: self.flow.context, clause, destination };
        let copies = &mut self.flow.handlers.copies;
        let index = copies.iter().position(|&it| it == copy).unwrap_or_else(|| {
            copies.push(copy);
            copies.len() - 1
        });
        self.flow.context = Context(Some(index));
        self.jump(self.il().clauses[clause].handler.start)
    }

    pub fn leave(&mut self, from: u32, target: u32) -> Result<()> {
        self.stack.clear();
        let clauses = &self.il().clauses;
        let is_left =
            |&index: &usize| clauses[index].kind == ClauseKind::Finally && !clauses[index].protected.contains(&target);
        match self.clauses_around(from).find(is_left) {
            Some(clause) => self.enter_finally(clause, Some(target)),
            None => self.jump(target),
        }
    }

    pub fn end_finally(&mut self) -> Result<()> {
        let index = self.flow.context.0.ok_or(ImportError::Invalid("`endfinally` is outside a handler"))?;
        let FinallyCopy { outer, clause, destination } = self.flow.handlers.copies[index];
        self.flow.context = outer;
        match destination {
            Some(target) => self.leave(self.il().clauses[clause].handler.start, target),
            None => {
                let place = self.kept_by(clause);
                let unwinding = self.read(Access::I64, place);
                self.pass_on(clause, unwinding)
            }
        }
    }

    pub fn rethrow(&mut self, offset: u32) -> Result<()> {
        let catches = |kind| matches!(kind, ClauseKind::Catch(_) | ClauseKind::Filter(_));
        let clause = self.il().clauses.iter().position(|it| catches(it.kind) && it.handler.contains(&offset));
        let place = self.kept_by(clause.ok_or(ImportError::Invalid("`rethrow` is outside a handler"))?);
        let exception = self.read(Access::I64, place);
        self.throw(Op::Throw(exception))
    }

    pub fn throw(&mut self, op: Op) -> Result<()> {
        self.effect(op);
        self.end(Terminator::Unreachable);
        Ok(())
    }
}
