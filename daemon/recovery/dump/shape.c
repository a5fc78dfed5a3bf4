#include "recovery/dump/shape.h"

#include <stdlib.h>
#include <strings.h>

struct shape *shape_new(struct dump_table *table)
{
    struct shape *shape = memory_new(sizeof *shape);
    shape->name = table->name;
    shape_add_taker(shape, table);
    return shape;
}

void shape_free(struct shape *shape)
{
    for (size_t i = 0; i < shape->takers.count; i++) {
        struct taker *taker = shape->takers.items[i];
        list_release(&taker->cells);
    }
    list_release(&shape->takers);
    list_release(&shape->cells);
    list_release(&shape->order);
    arena_free(&shape->arena);
    free(shape);
}

void shape_add_taker(struct shape *shape, struct dump_table *table)
{
    struct taker *taker = arena_new(&shape->arena, sizeof *taker);
    taker->table = table;
    taker->values = arena_new(&shape->arena, table->wanted.count * sizeof *taker->values);
    for (size_t i = 0; i < table->wanted.count; i++) {
        const struct dump_column *column = table->wanted.items[i];
        struct cell *cell = shape_find_cell(shape, column->name);
        if (!cell) {
            cell = arena_new(&shape->arena, sizeof *cell);
            cell->name = column->name;
            list_append(&shape->cells, cell);
        }
        list_append(&taker->cells, cell);
    }
    list_append(&shape->takers, taker);
    shape_undefine(shape);
}

void shape_undefine(struct shape *shape)
{
    shape->is_defined = shape->is_altered = false;
    for (size_t i = 0; i < shape->cells.count; i++) {
        struct cell *cell = shape->cells.items[i];
        cell->is_defined = false;
        cell->preset.kind = LITERAL_NONE;
    }
    const struct taker *first = shape->takers.items[0];
    const struct list *live = &first->table->live;
    shape->order.count = 0;
    for (size_t i = 0; i < live->count; i++)
        list_append(&shape->order, shape_find_cell(shape, live->items[i]));
}

struct cell *shape_find_cell(const struct shape *shape, const char *column)
{
    for (size_t i = 0; i < shape->cells.count; i++) {
        struct cell *cell = shape->cells.items[i];
        if (strcasecmp(cell->name, column) == 0)
            return cell;
    }
    return NULL;
}

static struct span value_of(const struct cell *cell, const struct dump_column *column)
{
    const struct literal *literal = cell->value.kind == LITERAL_NONE ? &cell->preset : &cell->value;
    if (literal->kind == LITERAL_BYTES)
        return (struct span){literal->bytes, literal->length};
    if (literal->kind == LITERAL_NULL || !column->fallback)
        return (struct span){0};
    return span_of(column->fallback);
}

bool shape_hand_over(struct shape *shape, const struct dump_request *request, struct dump_row row,
                     struct error *error)
{
    shape->has_rows = true;
    for (size_t i = 0; i < shape->takers.count; i++) {
        struct taker *taker = shape->takers.items[i];
        for (size_t j = 0; j < taker->cells.count; j++)
            taker->values[j] = value_of(taker->cells.items[j], taker->table->wanted.items[j]);
        row.table = taker->table;
        row.values = taker->values;
        if (!request->take(request->context, &row, error))
            return false;
    }
    for (size_t i = 0; i < shape->cells.count; i++) {
        struct cell *cell = shape->cells.items[i];
        cell->value.kind = LITERAL_NONE;
    }
    return true;
}
