//! Draws structs and classes with declared layouts, packing and sizes, and inline arrays.

use itertools::Itertools;

use crate::ast::{Declaration, Expr, Member, Number, Type};
use crate::dice::Dice;

const NUMBERS: [Number; 8] =
    [Number::Byte, Number::Byte, Number::Short, Number::Int, Number::Int, Number::Long, Number::Float, Number::Double];

/// Past the pages at address zero, in which any access faults by itself.
const FAR: usize = 70_000;

/// No type needs more.
const MOST_ALIGNMENT: usize = 16;

/// A larger struct is passed in memory.
const MOST_IN_REGISTERS: usize = 16;

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Layout {
    Auto,
    Sequential,
    Explicit,
}

/// A type. Numbers and strings have no parts.
#[derive(Clone)]
pub(super) struct Shape {
    pub ty: Type,
    /// Its fields or elements, each after what C# writes to reach it, such as `.f1` or `[2]`.
    pub parts: Vec<(String, Shape)>,
    pub is_class: bool,
    /// How many bytes from the start of its first field are the program's to use, in fields or not.
    pub reserved_bytes: Option<Expr>,
    layout: Layout,
    has_references: bool,
    /// A bound on its size.
    most_bytes: usize,
}

impl Shape {
    fn leaf(ty: Type, most_bytes: usize, has_references: bool) -> Self {
        let layout = Layout::Sequential;
        Self { ty, parts: Vec::new(), is_class: false, reserved_bytes: None, layout, has_references, most_bytes }
    }

    /// A way to some part. At each level but the first, it goes on with this chance.
    pub fn path(&self, dice: &Dice, chance: u32) -> (String, &Self) {
        let Some((step, part)) = dice.among(&self.parts) else { return (String::new(), self) };
        let (rest, end) = if dice.percent(chance) { part.path(dice, chance) } else { (String::new(), part) };
        (format!("{step}{rest}"), end)
    }

    /// CoreCLR cannot pass such a struct by value, or make an array of them.
    pub fn is_large(&self) -> bool {
        self.most_bytes >= FAR / 4
    }

    fn has_floats(&self) -> bool {
        matches!(self.ty, Type::Number(Number::Float | Number::Double))
            || self.parts.iter().any(|(_, part)| part.has_floats())
    }

    /// Whether CoreCLR keeps its fields where they are declared.
    fn is_blittable(&self) -> bool {
        !self.has_references && self.layout != Layout::Auto && self.parts.iter().all(|(_, part)| part.is_blittable())
    }
}

/// Each may hold the structs before it, or extend a class before it.
pub(super) fn draw(dice: &Dice) -> (Vec<Shape>, Vec<Declaration>) {
    let (mut shapes, mut declarations) = (Vec::new(), Vec::new());
    for _ in 0..dice.range(3..=6) {
        let (shape, declaration) =
            if dice.percent(12) { inline_array(dice, &shapes) } else { composite(dice, &shapes) };
        shapes.push(shape);
        declarations.push(declaration);
    }
    (shapes, declarations)
}

fn field_type(dice: &Dice, earlier: &[Shape], most_bytes: usize) -> Shape {
    let chosen = dice.attempt(&[
        (60, &|| dice.among(NUMBERS).map(|it| Shape::leaf(Type::Number(it), it.bits() as usize / 8, false))),
        (2, &|| Some(Shape::leaf(Type::named("Int128"), 16, false))),
        (10, &|| Some(Shape::leaf(Type::named("string"), 8, true))),
        (30, &|| dice.among(earlier.iter().filter(|it| !it.is_class && it.most_bytes <= most_bytes)).cloned()),
    ]);
    chosen.expect("a number is always possible")
}

fn field(name: String, attribute: &str, ty: &Type) -> Member {
    Member::Verbatim { text: format!("{attribute}public {ty} {name};"), name, is_original: false }
}

fn inline_array(dice: &Dice, earlier: &[Shape]) -> (Shape, Declaration) {
    // An element's address is a plain sum, so CoreCLR could not catch a far one of a null reference.
    let (name, length, element) = (dice.name('S'), dice.range(1..=5), field_type(dice, earlier, 200));
    let shape = Shape {
        parts: (0..length).map(|index| (format!("[{index}]"), element.clone())).collect(),
        ..Shape::leaf(Type::named(&name), length * (element.most_bytes + MOST_ALIGNMENT), element.has_references)
    };
    let (keywords, members) = (format!("[InlineArray({length})] struct"), vec![field(dice.name('f'), "", &element.ty)]);
    (shape, Declaration::Type { keywords, name, bases: Vec::new(), members })
}

fn composite(dice: &Dice, earlier: &[Shape]) -> (Shape, Declaration) {
    let is_class = dice.percent(30);
    let base = dice.among(earlier.iter().filter(|it| is_class && it.is_class)).filter(|_| dice.percent(60));
    let types = dice.several(1..=4, || field_type(dice, earlier, 2 * FAR));
    let has_references = types.iter().chain(base).any(|it| it.has_references);
    // CoreCLR loads no type with a declared layout whose base has none, or whose references may be out of line.
    let can_place_references = base.is_none() && types.iter().all(|it| !it.has_references || it.parts.is_empty());
    let layout = match dice.pick(&[
        Layout::Auto,
        Layout::Sequential,
        Layout::Sequential,
        Layout::Sequential,
        Layout::Explicit,
        Layout::Explicit,
    ]) {
        _ if base.is_some_and(|it| it.layout == Layout::Auto) => Layout::Auto,
        Layout::Explicit if has_references && !can_place_references => Layout::Sequential,
        layout => layout,
    };
    let (offsets, end) = offsets(dice, &types);
    let names = types.iter().map(|_| dice.name('f')).collect_vec();
    let members = itertools::izip!(&names, &types, offsets).map(|(name, part, offset)| {
        let attribute = if layout == Layout::Explicit { format!("[FieldOffset({offset})] ") } else { String::new() };
        field(name.clone(), &attribute, &part.ty)
    });
    let members = members.collect();

    let pack = dice.percent(30).then(|| dice.pick(&[1, 2, 4, 8, 16]));
    let size =
        dice.percent(40).then(|| if dice.percent(10) { dice.pick(&[300, 5000, FAR]) } else { dice.range(1..=48) });
    // CoreCLR garbles a struct that it passes in a floating-point register, if its size is no multiple of 4.
    let may_be_garbled = |size| !is_class && size < MOST_IN_REGISTERS && types.iter().any(Shape::has_floats);
    let size = size.map(|size: usize| if may_be_garbled(size) { size.next_multiple_of(4) } else { size });
    let options = [("Pack", pack), ("Size", size)]
        .into_iter()
        .filter_map(|(name, value)| Some(format!(", {name} = {}", value?)))
        .join("");
    let keywords =
        format!("[StructLayout(LayoutKind.{layout}{options})] {}", if is_class { "class" } else { "struct" });

    let name = dice.name(if is_class { 'C' } else { 'S' });
    let own = names.iter().map(|name| format!(".{name}")).zip(types);
    let mut shape = Shape {
        ty: Type::named(&name),
        parts: base.iter().flat_map(|it| it.parts.clone()).chain(own).collect(),
        is_class,
        reserved_bytes: None,
        layout,
        has_references,
        most_bytes: end.max(size.unwrap_or(0)) + MOST_ALIGNMENT,
    };
    // Any other padding may be lost in a copy.
    shape.reserved_bytes = match (is_class, layout, size) {
        _ if !shape.is_blittable() || base.is_some() => None,
        (true, Layout::Sequential, Some(size)) => Some(Expr::int(size as i32)),
        (false, Layout::Explicit, _) | (false, _, Some(_)) => {
            Some(Expr::verbatim(&Type::INT, format!("Unsafe.SizeOf<{name}>()")))
        }
        _ => None,
    };
    (shape, Declaration::Type { keywords, name, bases: base.iter().map(|it| it.ty.clone()).collect(), members })
}

/// Where each field lies if the layout is explicit, and a bound on their end in any layout. Only fields with no
/// references overlap.
fn offsets(dice: &Dice, types: &[Shape]) -> (Vec<usize>, usize) {
    let (mut offsets, mut first_free, mut end) = (Vec::new(), 0, 0usize);
    for part in types {
        let gap = if dice.percent(3) { dice.pick(&[5000, FAR]) } else { dice.pick(&[0, 0, 0, 1, 3, 8]) };
        let offset = match part.has_references {
            true => (end + gap).next_multiple_of(8),
            false if dice.percent(25) => dice.range(first_free..=end),
            false => end + gap,
        };
        offsets.push(offset);
        end = end.max(offset + part.most_bytes);
        if part.has_references {
            first_free = end;
        }
    }
    (offsets, end.max(types.iter().map(|part| part.most_bytes + MOST_ALIGNMENT).sum()))
}
