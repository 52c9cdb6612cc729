import type { en } from "./en";

export const zh: typeof en = {
  name: "购物助手",
  greeting: "您想找点什么？",
  intro: "说说需求和预算，我帮您挑选、比价、下单。",
  openChat: "打开对话",
  closeChat: "关闭对话",
  menu: "菜单",
  back: "返回对话",
  newChat: "新对话",
  threads: "最近的对话",
  noThreads: "您的对话会显示在这里。",
  otherLanguage: "English",
  conversation: "对话",
  loading: "加载中…",
  remove: "删除",

  message: "消息",
  placeholder: "想买什么，尽管问…",
  send: "发送",
  stop: "停止",
  addPhoto: "添加照片",
  photo: "您的照片",
  photoOnly: "找类似的商品",
  badPhoto: "无法读取这张照片。",

  working: "处理中…",
  waiting: "等待您的回答",
  steps: (count) => `${count} 个步骤`,
  tools: {
    planner: "理解需求",
    image_understand: "识别照片",
    item_search: "搜索商品",
    category_insight: "了解品类",
    price_compare: "比较价格",
    shipping_calc: "估算运费",
    item_picker: "挑选商品",
    item_detail: "查看详情",
    web_search: "搜索网页",
    research: "深入调研",
    shopping_summary: "撰写回答",
    chat_fallback: "撰写回答",
    present_comparison: "对比商品",
    present_guide: "撰写指南",
    ask_user: "向您提问",
    create_order: "准备订单",
    cancel_order: "准备取消订单",
    query_order: "查询订单",
    read_result: "查看结果",
    load_skill: "查看选购建议",
  },
  failed: "未完成",
  stopped: "已停止",
  stoppedEarly: "已提前停止，回答可能不完整",
  degraded: "简要回答：完整的助手暂不可用",
  rulesOnly: "简要回答，未使用 AI 模型",
  tokens: "tokens",
  sources: "来源",
  applied: "已参考您的偏好：",
  remembered: "已记住：",

  products: "商品",
  previous: "前面的商品",
  next: "更多商品",
  from: (price) => `${price} 起`,
  was: "原价",
  rated: "评分",
  outOfStock: "缺货",
  otherOffers: (count) => `另有 ${count} 个报价`,
  delivered: (total) => `到手约 ${total}`,
  deliveredUnknown: "到手价未知",
  estimateFor: (country) => `寄往${country}的估算。`,
  ratesOf: (date) => `汇率日期 ${date}。`,
  charges: { goods: "商品", shipping: "运费", duty: "关税", tax: "税费" },
  rule: ({ basis, rule }, { money, country }) => {
    switch (basis?.type) {
      case "shop_price":
        return "店铺售价";
      case "no_address":
        return "填写地址后计算";
      case "no_rule":
        return `店铺未说明寄往${country(basis.country)}的费用`;
      case "free_from":
        return `满 ${money(basis.limit)} 寄往${country(basis.country)}包邮`;
      case "flat_rate":
        return `寄往${country(basis.country)}的统一运费`;
      case "duty_free_under":
        return `低于 ${money(basis.limit)} 免关税`;
      case "share_of_goods":
        return `商品价格的 ${basis.percent}%`;
      case "no_tax":
        return "不另收税";
      case "share_of_all":
        return `商品、运费和关税合计的 ${basis.percent}%`;
      case undefined:
        return rule;
    }
  },
  optionNames: { Color: "颜色", Size: "尺码", Material: "材质", Variant: "规格" },
  unknown: "未知",
  view: "查看",
  order: "下单",
  orderNth: (index) => `下单第${index + 1}个`,
  compareTwo: "对比前两个",
  comparison: "对比",
  price: "价格",

  ask: { order: "请确认订单", cancel: "要取消此订单吗？" },
  approve: { order: "确认下单", cancel: "取消订单" },
  decline: { order: "暂不下单", cancel: "保留订单" },
  approved: { order: "已下单", cancel: "订单已取消" },
  declined: { order: "未下单", cancel: "订单已保留" },
  expired: "此报价已过期",
  validUntil: (time) => `${time} 前有效`,
  variant: "规格",
  choose: "请选择…",
  stockUnknown: "库存待店铺确认",
  total: "合计",
  totalPartial: "合计不含未知费用。",
  deliverTo: "收货地址",
  change: "修改",
  useAddress: "使用此地址",
  address: {
    name: "收货人",
    line1: "详细地址",
    line2: "门牌号（选填）",
    city: "城市",
    region: "省 / 州",
    postal_code: "邮编",
    country: "国家或地区",
  },
  pay: "去付款",

  orders: "订单",
  noOrders: "还没有订单。",
  cancelOrder: (id) => `取消订单 ${id}`,
  status: {
    placed: "已下单",
    confirmed: "已确认",
    shipped: "已发货",
    delivered: "已送达",
    cancelled: "已取消",
  },

  preferences: "偏好",
  noPreferences: "还没有记住的偏好。告诉我您的尺码或不想要的东西，我会记住。",
  erase: "删除我的数据",
  eraseWarning: "要永久删除您的对话和偏好吗？",
  keep: "保留",

  reconnecting: "连接已断开，正在重连…",
  retry: "重试",
  errors: {
    offline: "暂时无法连接店铺。",
    busy: "请求太多，请稍后再试。",
    signIn: "登录已过期，请刷新页面。",
    other: "出错了。",
    repriced: "价格有变，请确认新的合计。",
    out_of_stock: "抱歉，此商品已缺货。",
    not_cancellable: "此订单已无法取消。",
  },
};
