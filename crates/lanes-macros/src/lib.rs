//! The attribute that flattens a hash into one function.

use proc_macro::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprForLoop, Item, RangeLimits, parse_macro_input, parse_quote};

/// Marks a function, `impl` or trait as part of a lane's program.
///
/// SIMD instructions are available only inside the function that enables their target features, and
/// a state array stays in registers only if it is indexed by constants. So this attribute
///
/// - inlines every closure in the item, and every function that has no `#[inline]` of its own, and
/// - unrolls every `for` over a range whose ends are literals or constants (`0..16`, `1..N`), up
///   to 64. Such a loop cannot `break` or `continue`. Any other loop is left as it is.
#[proc_macro_attribute]
pub fn lane(_: TokenStream, item: TokenStream) -> TokenStream {
    let mut item = parse_macro_input!(item as Item);
    Flatten.visit_item_mut(&mut item);
    quote!(#item).into()
}

struct Flatten;

impl VisitMut for Flatten {
    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        add_inline_attribute(&mut function.attrs);
        visit_mut::visit_item_fn_mut(self, function);
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        add_inline_attribute(&mut function.attrs);
        visit_mut::visit_impl_item_fn_mut(self, function);
    }

    fn visit_trait_item_fn_mut(&mut self, function: &mut syn::TraitItemFn) {
        if function.default.is_some() {
            add_inline_attribute(&mut function.attrs);
        }
        visit_mut::visit_trait_item_fn_mut(self, function);
    }

    // A `const` initializer is evaluated at compile time, and cannot call closures.
    fn visit_item_const_mut(&mut self, _: &mut syn::ItemConst) {}

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        visit_mut::visit_local_init_mut(self, init);
        // Stable Rust allows an attribute on a closure only as an argument or at a block's end.
        if let Expr::Closure(closure) = &*init.expr {
            *init.expr = parse_quote!({ #closure });
        }
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        match expression {
            Expr::Closure(closure) => closure.attrs.push(parse_quote!(#[inline(always)])),
            Expr::ForLoop(for_loop) => {
                if let Some(unrolled) = unroll_loop(for_loop) {
                    *expression = unrolled;
                }
            }
            _ => {}
        }
    }
}

fn add_inline_attribute(attributes: &mut Vec<syn::Attribute>) {
    if !attributes.iter().any(|attribute| attribute.path().is_ident("inline")) {
        attributes.push(parse_quote!(#[inline(always)]));
    }
}

fn unroll_loop(ExprForLoop { pat, expr, body, .. }: &ExprForLoop) -> Option<Expr> {
    let Expr::Range(range) = &**expr else { return None };
    let (start, end) = (range.start.as_deref()?, range.end.as_deref()?);
    if !matches!(range.limits, RangeLimits::HalfOpen(_)) {
        return None;
    }
    // Copies of the body with a `const` index compile several times faster than calls to a closure,
    // whose bounds checks and branches the compiler removes only after it has inlined every call.
    if let (Some(start), Some(end)) = (parse_literal(start), parse_literal(end)) {
        let indices = start..end;
        return Some(parse_quote!({
            #(#[allow(non_upper_case_globals, unused_assignments, unconditional_panic, arithmetic_overflow)] {
                const #pat: usize = #indices;
                #body
            })*
        }));
    }
    (is_constant(start) && is_constant(end))
        .then(|| parse_quote!({ ::lanes::unroll::<#start, #end>(#[inline(always)] |#pat| #body); }))
}

fn parse_literal(expression: &Expr) -> Option<usize> {
    let Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(int), .. }) = expression else { return None };
    int.base10_parse().ok()
}

fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(_) => true,
        Expr::Path(path) => {
            path.path.get_ident().is_some_and(|name| *name == name.to_string().to_uppercase())
        }
        _ => false,
    }
}
