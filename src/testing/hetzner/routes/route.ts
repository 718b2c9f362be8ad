import { type Listable, selectPage } from "../listing";
import type { Project } from "../project";

export interface RouteRequest {
  readonly project: Project;
  /** The id in the path, where the route has one. */
  readonly id: number;
  readonly query: URLSearchParams;
  readonly body: string | undefined;
}

/** Returns the JSON of a success, or throws an `ApiError`. */
export type Handler = (request: RouteRequest) => object;

/** By method and path: `GET /servers/{id}`. */
export type Routes = Record<string, Handler>;

export type Render<T> = (item: T, project: Project) => object;

/** Answers with one page of the items, under `key`. */
export function list<T extends Listable>(
  key: string,
  items: (request: RouteRequest) => readonly T[],
  render: Render<T>,
): Handler {
  return (request) => {
    const { page, meta } = selectPage(items(request), request.query);
    return { [key]: page.map((item) => render(item, request.project)), meta };
  };
}

/** The routes that list a kind of resource and get one by id. */
export function readable<T extends Listable>(
  noun: string,
  collection: (project: Project) => { all(): T[]; get(id: number): T },
  render: Render<T>,
): Routes {
  return {
    [`GET /${noun}s`]: list(`${noun}s`, ({ project }) => collection(project).all(), render),
    [`GET /${noun}s/{id}`]: ({ project, id }) => ({
      [noun]: render(collection(project).get(id), project),
    }),
  };
}
