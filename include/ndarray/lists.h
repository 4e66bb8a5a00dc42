/* The macros behind ND_SHAPE, ND_LIST and the other lists that are written in place. Names that
 * start with ND_DETAIL_ or nd_detail_ are private. */
#ifndef NDARRAY_LISTS_H
#define NDARRAY_LISTS_H

#include <stddef.h>
#ifdef __cplusplus
#include <initializer_list>
#endif

/* clang-format off */
#ifndef __cplusplus
#define ND_DETAIL_COUNT(Item, ...) (sizeof((Item[]){__VA_ARGS__}) / sizeof(Item))

/* A struct that holds its items, and one that points to them. */
#define ND_DETAIL_TUPLE(Tuple, Item, ...)                                                          \
    ((Tuple){(int)ND_DETAIL_COUNT(Item, __VA_ARGS__), {__VA_ARGS__}})
#define ND_DETAIL_LIST(List, Item, ...)                                                            \
    ((List){ND_DETAIL_COUNT(Item, __VA_ARGS__), (Item[]){__VA_ARGS__}})
#define ND_DETAIL_BUFFER(size) ((char[size]){0})
#define ND_DETAIL_INTEGER(value) (value)
#else
/* A temporary of C++ ends with its statement, where a compound literal of C lasts to the end of the
 * block. So each place in the program keeps its items, for each thread, until it runs again. The
 * type of a lambda stands for the place. */
#define ND_DETAIL_TUPLE(Tuple, Item, ...) (nd_detail_tuple<Tuple, Item>(__VA_ARGS__))
#define ND_DETAIL_LIST(List, Item, ...) (nd_detail_list<List, Item>([] {}, __VA_ARGS__))
#define ND_DETAIL_BUFFER(size) (nd_detail_items<char, size>([] {}))
#define ND_DETAIL_INTEGER(value) nd_detail_convert<int64_t>(value)

extern "C++" {
/* The conversions that C makes in an initialiser, and that C++ refuses between braces. */
template <typename Item, typename Given> constexpr Item nd_detail_convert(Given given) {
    return given;
}

template <typename Tuple, typename Item, typename... Given>
constexpr Tuple nd_detail_tuple(Given... given) {
    return Tuple{static_cast<int>(sizeof...(given)), {nd_detail_convert<Item>(given)...}};
}

template <typename Item, size_t count, typename Place> Item *nd_detail_items(Place) {
    static thread_local Item items[count];
    return items;
}

template <typename List, typename Item, typename Place, typename... Given>
List nd_detail_list(Place place, Given... given) {
    Item *items = nd_detail_items<Item, sizeof...(given)>(place);
    size_t count = 0;
    for (Item item : {nd_detail_convert<Item>(given)...}) {
        items[count++] = item;
    }
    return List{count, items};
}
}
#endif
/* clang-format on */

#endif
