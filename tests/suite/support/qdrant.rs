//! A double that speaks Qdrant's gRPC protocol, with exact search and real filtering.
//! With CARTWRIGHT_TEST_QDRANT set, the same tests run on that server instead.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use ::qdrant_client::qdrant::{
    condition::ConditionOneOf, r#match::MatchValue, point_id::PointIdOptions, value::Kind, *,
};
use axum::{extract::Request, response::IntoResponse};
use parking_lot::Mutex;

type Points = BTreeMap<u64, PointStruct>;

#[derive(Default)]
pub struct Double {
    collection: Mutex<Option<Points>>,
    pub is_down: AtomicBool,
}

pub async fn start() -> (String, Arc<Double>) {
    let double = Arc::new(Double::default());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, state) = (format!("http://{}", listener.local_addr().unwrap()), double.clone());
    let router = axum::Router::new().fallback(async move |request: Request| answer(&state, request).await);
    let incoming = tonic::transport::server::TcpIncoming::from(listener);
    tokio::spawn(tonic::transport::Server::builder().add_routes(router.into()).serve_with_incoming(incoming));
    (url, double)
}

async fn answer(double: &Double, request: Request) -> axum::response::Response {
    macro_rules! unary {
        (|$message:ident: $kind:ty, $points:ident| $reply:expr) => {{
            let service = tower::service_fn(|request: tonic::Request<$kind>| {
                let ($message, $points) = (request.into_inner(), &mut *double.collection.lock());
                std::future::ready(Ok::<_, tonic::Status>(tonic::Response::new($reply)))
            });
            tonic::server::Grpc::new(tonic_prost::ProstCodec::default()).unary(service, request).await.into_response()
        }};
    }
    match request.uri().path().rsplit('.').next().unwrap_or("") {
        _ if double.is_down.load(Ordering::Relaxed) => tonic::Status::unavailable("down").into_http(),
        "Collections/CollectionExists" => unary!(|_asked: CollectionExistsRequest, points| CollectionExistsResponse {
            result: Some(CollectionExists { exists: points.is_some() }),
            time: 0.0
        }),
        "Collections/Create" => unary!(|_asked: CreateCollection, points| CollectionOperationResponse {
            result: points.replace(Points::new()).is_none(),
            time: 0.0
        }),
        "Collections/Delete" => unary!(|_asked: DeleteCollection, points| CollectionOperationResponse {
            result: points.take().is_some(),
            time: 0.0
        }),
        "Points/CreateFieldIndex" => {
            unary!(|_asked: CreateFieldIndexCollection, _points| PointsOperationResponse::default())
        }
        "Points/Upsert" => unary!(|upsert: UpsertPoints, points| {
            points
                .as_mut()
                .unwrap()
                .extend(upsert.points.into_iter().map(|point| (number(point.id.as_ref().unwrap()), point)));
            PointsOperationResponse::default()
        }),
        "Points/Delete" => unary!(|delete: DeletePoints, points| {
            let Some(points_selector::PointsSelectorOneOf::Points(list)) =
                delete.points.unwrap().points_selector_one_of
            else {
                panic!("only ids are deleted")
            };
            points.as_mut().unwrap().retain(|id, _| !list.ids.iter().any(|listed| number(listed) == *id));
            PointsOperationResponse::default()
        }),
        "Points/Query" => unary!(|query: QueryPoints, points| QueryResponse {
            result: nearest(points.as_ref().unwrap(), query),
            ..Default::default()
        }),
        other => tonic::Status::unimplemented(other).into_http(),
    }
}

fn number(id: &PointId) -> u64 {
    let Some(PointIdOptions::Num(number)) = id.point_id_options else { panic!("ids are numbers") };
    number
}

fn nearest(points: &Points, query: QueryPoints) -> Vec<ScoredPoint> {
    let Some(query::Variant::Nearest(VectorInput { variant: Some(vector_input::Variant::Dense(wanted)) })) =
        query.query.unwrap().variant
    else {
        panic!("a dense query")
    };
    let score = |point: &PointStruct| {
        let Some(vectors::VectorsOptions::Vector(Vector { vector: Some(vector::Vector::Dense(own)), .. })) =
            &point.vectors.as_ref().unwrap().vectors_options
        else {
            panic!("a dense vector")
        };
        let score = own.data.iter().zip(&wanted.data).map(|(a, b)| a * b).sum::<f32>()
            / own.data.iter().map(|a| a * a).sum::<f32>().sqrt();
        ScoredPoint { id: point.id.clone(), payload: point.payload.clone(), score, ..Default::default() }
    };
    let mut scored: Vec<ScoredPoint> =
        points.values().filter(|point| query.filter.iter().all(|filter| passes(filter, point))).map(score).collect();
    scored.sort_by(|a, b| b.score.total_cmp(&a.score));
    scored.truncate(query.limit.unwrap() as usize);
    scored
}

fn passes(filter: &Filter, point: &PointStruct) -> bool {
    let holds = |condition: &Condition| match condition.condition_one_of.as_ref().unwrap() {
        ConditionOneOf::Filter(inner) => passes(inner, point),
        ConditionOneOf::Field(field) => matches(field, &point.payload[&field.key]),
        other => panic!("unexpected condition {other:?}"),
    };
    filter.must.iter().all(holds)
        && !filter.must_not.iter().any(holds)
        && (filter.should.is_empty() || filter.should.iter().any(holds))
}

fn matches(field: &FieldCondition, value: &Value) -> bool {
    let within = |number: f64| {
        field.range.is_some_and(|range| {
            range.gte.is_none_or(|least| number >= least) && range.lte.is_none_or(|most| number <= most)
        })
    };
    match (value.kind.as_ref().unwrap(), field.r#match.as_ref().and_then(|wanted| wanted.match_value.as_ref())) {
        (Kind::ListValue(list), _) => list.values.iter().any(|value| matches(field, value)),
        (Kind::StringValue(text), Some(MatchValue::Keywords(wanted))) => wanted.strings.contains(text),
        (Kind::IntegerValue(number), None) => within(*number as f64),
        (Kind::DoubleValue(number), None) => within(*number),
        other => panic!("unexpected match {other:?}"),
    }
}
